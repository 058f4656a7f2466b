import { createPublicKey } from 'node:crypto';
import { expect, test } from 'vitest';
import { PlanSnapshot } from '../inventory/snapshot.ts';
import { expectRefusal, journalOf, planWith } from '../pki.fixture.ts';
import { checkKeyLocations } from '../preflight/signing-key.ts';
import { newKey } from '../x509/issue.ts';
import { keyToPem, pemBlocks } from '../x509/pem.ts';
import { publicKeyToPem } from '../x509/signing-key.ts';
import { signingKeyTexts } from './signing-key.ts';

const keys = {
  old: await newKey(undefined, 'sec1'),
  next: await newKey(undefined, 'sec1'),
  other: await newKey(undefined),
};
const texts = new Map(
  Object.entries(keys).flatMap(([name, key]): [string, string][] => [
    [`${name}.key`, keyToPem(key)],
    [`${name}.pub`, publicKeyToPem(createPublicKey(key.key))],
  ]),
);
const namesIn = (pem: string) =>
  pemBlocks(pem)
    .map(({ body }) => [...texts].find(([, text]) => pemBlocks(text)[0]?.body === body)?.[0])
    .join(' ');
const snapshotOf = (files: Record<string, string>) =>
  new PlanSnapshot(
    new Map(
      Object.entries(files).map(([file, names]) => [
        file,
        names
          .split(' ')
          .map((name) => texts.get(name))
          .join(''),
      ]),
    ),
    new Map(),
  );
const plan = {
  ...planWith(),
  serviceAccountKey: {
    signers: [{ file: 'signer' }, { file: 'both' }],
    verifiers: [{ file: 'verifier' }, { file: 'both' }],
  },
};
const start = { signer: 'old.key', verifier: 'other.pub old.pub', both: 'old.key other.pub' };
const trusted = { ...start, verifier: 'other.pub old.pub next.pub', both: 'old.key other.pub next.pub' };
const issued = { ...trusted, signer: 'next.key', both: 'next.key other.pub old.pub' };
const finished = { ...issued, verifier: 'other.pub next.pub', both: 'next.key other.pub' };

test.for([
  ['trust', start, trusted],
  ['issue', trusted, issued],
  ['finish', issued, finished],
] as const)(
  'the %s phase keeps other keys, and changes nothing the second time',
  ([phase, before, after]) => {
    for (const files of [before, after]) {
      checkKeyLocations(plan, keys, journalOf('leaves', phase), snapshotOf(files));
      const written = signingKeyTexts(phase, keys, plan, snapshotOf(files)).map(({ location, pem }) => [
        Object(location).file,
        namesIn(pem),
      ]);
      expect({ ...files, ...Object.fromEntries(written) }).toEqual(after);
    }
  },
);

test.for([
  ['trust', { ...start, both: 'other.key old.key' }, 'the key of the first signer'],
  ['trust', { ...start, verifier: 'other.pub' }, 'the key of the first signer'],
  ['issue', { ...trusted, verifier: 'old.pub' }, 'the key that this rotation gave it'],
  ['finish', { ...issued, signer: 'old.key' }, 'the key that this rotation gave it'],
] as const)('the %s phase refuses %j', ([phase, files, message]) => {
  expectRefusal(() => checkKeyLocations(plan, keys, journalOf('leaves', phase), snapshotOf(files)), message);
});
