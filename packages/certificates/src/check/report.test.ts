import { expect, test } from 'vitest';
import { day, now, pem, planWith, snapshotOf, x509Of } from '../pki.fixture.ts';
import { planTargets } from './plan-targets.ts';
import { outdatedServers, reportsOn, sortedByExpiry, type CertificateFinding } from './report.ts';
import { webhookFindings } from './webhook-rules.ts';

const window = { now, within: 30 * day };
const codesOf = (findings: readonly CertificateFinding[]) => findings.map(({ code }) => code).join();
const presenting = (name: string) => ({ where: 'web:443', certificate: x509Of(name), chain: [] });

test.for([
  ['web', 'web.key', false, ['']],
  ['expired', undefined, false, ['expired']],
  ['expiring', undefined, false, ['expiring']],
  ['future', undefined, false, ['not-yet-valid']],
  ['web expired', undefined, false, ['expired']],
  ['old expiring', undefined, true, ['', 'expiring']],
  ['expired', 'web.key', false, ['expired,key-mismatch']],
  ['web', 'web', false, ['unreadable']],
  ['web.key', undefined, false, ['unreadable']],
] as const)('%j with the key %j (a bundle: %s) has the rows %j', ([held, key, isBundle, rows]) => {
  const target = {
    name: 'a',
    managedBy: undefined,
    pem: () => pem(held),
    key: () => key && pem(key),
    isBundle,
  };
  expect(reportsOn(target, window).map(({ findings }) => codesOf(findings))).toEqual(rows);
});

test.for([
  ['newWeb', 'newWeb', ''],
  ['newWeb', 'web', 'not-served'],
  ['web', 'newWeb', ''],
  ['newWeb', 'admin', ''],
] as const)('a Secret with %s, while a server presents %s: %j', ([stored, served, codes]) => {
  expect(codesOf(outdatedServers(x509Of(stored), [presenting(served), presenting(served)]))).toBe(codes);
});

test('rows are sorted by expiry, and of two equal rows the faulty one stays', () => {
  const row = (name: string, notAfter?: string, findings = []) => ({
    name,
    notAfter,
    managedBy: undefined,
    findings,
  });
  const faulty = row('a', '2031', Object([{ code: 'untrusted' }]));
  expect(sortedByExpiry([faulty, row('a', '2031'), row('b', '2030'), row('c')])).toEqual([
    row('c'),
    row('b', '2030'),
    faulty,
  ]);
});

test.for([
  ['web.shop.svc', 'partner old', ''],
  ['web.shop.svc', 'renewed', ''],
  ['web.shop.svc', 'web', ''],
  ['web.shop.svc', 'next', 'untrusted'],
  ['web.shop.svc', '', 'untrusted'],
  ['api.shop.svc', 'old', 'name-mismatch'],
] as const)('a webhook called as %s with the caBundle %j: %j', ([host, bundle, codes]) => {
  expect(codesOf(webhookFindings([x509Of('web')], host, pem(bundle)))).toBe(codes);
});

const bundleRow = 'ca in value bundle of app';

test.for([
  ['all is well', {}, []],
  ["the authority's key is not on this machine", { files: { 'ca.key': '' } }, []],
  ["the authority's key is another's", { files: { 'ca.key': 'partner.key' } }, ['ca: key-mismatch']],
  ['a bundle has a renewed authority', { values: { bundle: 'renewed' } }, []],
  ['a bundle lacks the authority', { values: { bundle: 'partner' } }, [`${bundleRow}: untrusted`]],
  ['a bundle is empty', { values: { bundle: '' } }, [`${bundleRow}: unreadable`]],
  ['another authority issued the leaf', { values: { crt: 'newWeb', key: 'newWeb.key' } }, ['web: untrusted']],
  [
    'the key has not reached the cluster',
    { undeployed: [['value key of app', 'why']] },
    ['web: not-deployed'],
  ],
  ['the leaf is served', { served: [presenting('web')] }, []],
  [
    'one server has another leaf',
    { served: [presenting('web'), presenting('expired')] },
    ['web: not-served'],
  ],
  ['a server does not answer', { served: [{ where: 'web:443', failure: 'no' }] }, ['web: unreachable']],
] as const)("a plan's check when %s", ([, given, expected]) => {
  const { files = {}, values, undeployed, served = [] } = Object(given);
  const targets = planTargets(planWith({ trustedBy: [{ component: 'app', value: 'bundle' }] }), {
    snapshot: snapshotOf(files, { bundle: 'old', crt: 'web', key: 'web.key', ...values }),
    secrets: [],
    undeployed: new Map(undeployed),
    served: new Map([['web', served]]),
  });
  const rows = targets.flatMap((target) => reportsOn(target, window));
  expect(rows.map(({ name }) => name)).toEqual(['ca', bundleRow, 'web']);
  expect(rows.flatMap(({ name, findings }) => findings.map(({ code }) => `${name}: ${code}`))).toEqual(
    expected,
  );
});
