import { expect, test } from 'vitest';
import { expectRefusal, journalOf, planWith } from '../pki.fixture.ts';
import { checkRequest, leavesFor, phasesFor } from './request.ts';

const [leaves, finish] = [{ kind: 'leaves' }, { kind: 'finish' }] as const;
const [renew, replace] = [
  { kind: 'renew', authority: 'ca' },
  { kind: 'replace', authority: 'ca' },
] as const;

test.for([
  [leaves, 'leaves', 'issue', ['issue']],
  [{ ...leaves, only: ['web', 'api'] }, 'leaves', 'issue', ['issue']],
  [renew, 'renew', 'issue', ['issue']],
  [replace, 'replace', 'trust', ['trust', 'issue']],
  [replace, 'replace', 'issue', ['issue']],
  [replace, 'replace', 'finish', []],
  [finish, 'replace', 'finish', ['finish']],
] as const)('%j continues a %s rotation at %s with %j', ([request, kind, phase, phases]) => {
  const journal = journalOf(kind, phase);
  checkRequest(request, { journal }, 'journal');
  expect(phasesFor(request, journal)).toEqual(phases);
});

test.for([
  [{ ...leaves, only: ['api'] }, 'leaves', 'issue', 'belay certs rotate'],
  [renew, 'leaves', 'issue', 'belay certs rotate'],
  [replace, 'renew', 'issue', 'belay certs rotate --renew-ca ca'],
  [{ ...replace, authority: 'etcd' }, 'replace', 'trust', 'belay certs rotate --ca ca'],
  [finish, 'replace', 'issue', 'belay certs rotate --ca ca'],
  [leaves, 'replace', 'finish', 'belay certs rotate --ca ca --finish'],
] as const)('%j is refused during a %s rotation at %s', ([request, kind, phase, command]) => {
  expect(() => checkRequest(request, { journal: journalOf(kind, phase) }, 'journal')).toThrow(
    new RegExp(`End it first: ${command}$`),
  );
});

test.for([
  [replace, undefined, undefined],
  [finish, undefined, 'no replacement of an authority is under way'],
  [finish, 'ca', undefined],
  [{ ...finish, authority: 'etcd' }, 'ca', 'no replacement of an authority is under way'],
] as const)('%j with no rotation under way, after %s has finished', ([request, finished, message]) => {
  expectRefusal(() => checkRequest(request, { finished }, 'journal'), message);
});

test.for([
  [{ ...leaves, only: ['wep'] }, planWith(), "no certificate 'wep'. Did you mean 'web'?"],
  [{ ...renew, authority: 'etcd' }, planWith(), "no authority 'etcd'. It has: ca."],
  [
    leaves,
    { ...planWith(), certificates: [] },
    "lists no certificates. Have belay certs init add 'authorities' and 'certificates' to it.",
  ],
  [renew, { ...planWith(), certificates: [] }, undefined],
] as const)('the plan must have what %j names', ([request, plan, message]) => {
  expectRefusal(() => leavesFor(request, Object(plan)), message);
});
