import { expect, test } from 'vitest';
import { pem } from '../pki.fixture.ts';
import { checkPki } from '../schema/check.ts';
import { matchValues } from './match.ts';
import { findPemValues } from './pem-values.ts';

/** A release whose one Secret holds every value under its key, and whose one pod has these arguments. */
function match(
  values: Record<string, string | string[]>,
  { files = {}, args = [] }: { files?: Record<string, string>; args?: readonly string[] } = {},
) {
  const spec = { volumes: [{ secret: { secretName: 'all' } }], containers: [{ args }] };
  const objects = Object([
    { kind: 'Secret', metadata: { name: 'all' }, stringData: values },
    { kind: 'Pod', metadata: { name: 'pod' }, spec },
  ]);
  const { found, unplaced } = findPemValues('app', {
    values,
    defaults: {},
    objects: () => objects,
    hooks: () => [],
  });
  const known = Object.entries(files).map(([file, names]) => ({ file, pem: pem(names) }));
  const matched = matchValues({ values: found, files: known, trusted: [], reserved: [] });
  expect(checkPki({ ...matched, hooks: {} })).toEqual([]);
  return {
    ...matched,
    reasons: [...unplaced, ...matched.unplaced].map(({ where, reason }) => `${where}: ${reason}`).join('\n'),
  };
}

const web = { crt: pem('web'), key: pem('web.key') };
const files = { 'tls/ca.pem': 'old', 'tls/ca-key.pem': 'old.key' };

test('an authority in files is used where it is, and base64 is recognised', () => {
  expect(
    match({ 'tls.crt': btoa(web.crt), 'tls.key': btoa(web.key), both: pem('admin admin.key') }, { files }),
  ).toMatchObject({
    authorities: [{ name: 'ca', certFile: 'tls/ca.pem', keyFile: 'tls/ca-key.pem' }],
    certificates: [
      { name: 'web', certValue: 'tls\\.crt', keyValue: 'tls\\.key', encoding: 'base64' },
      { name: 'admin', certValue: 'both', keyValue: 'both' },
    ],
    files: [],
    reasons: '',
  });
});

test.for([
  [['--cluster-signing-cert-file=/s/ca'], undefined],
  [['--cluster-signing-cert-file=/s/ca', '--root-ca-file', '/s/ca'], [{ component: 'app', value: 'ca' }]],
] as const)('with %j, a signer is also the bundles %j', ([args, trustedBy]) => {
  const [authority] = match({ ca: pem('old'), caKey: pem('old.key') }, { args }).authorities;
  expect([authority?.signers, authority?.trustedBy]).toEqual([
    [{ component: 'app', certValue: 'ca', keyValue: 'caKey' }],
    trustedBy,
  ]);
});

test.for([
  ['value crt of app: its authority', web, {}],
  ['authority ca: its key was not found', { ...web, ca: pem('old') }, {}],
  ['value crt of app: its key is in no value', { crt: web.crt }, files],
  ['value crt of app: its key is in no value', { ...web, key: btoa(web.key) }, files],
  ['a renewal would break value pinned', { ...web, pinned: btoa(web.crt) }, files],
  ['value key of app: this key belongs to no certificate', { key: web.key }, files],
  ["value ca of app: 'CN=partner' issued none", { ca: pem('partner') }, files],
  ['value list.0 of app: a plan cannot name', { list: [web.crt] }, files],
  [
    'value config of app: its PEM is inside another text',
    { config: `client-certificate-data: ${btoa(web.crt)}` },
    files,
  ],
  ['value crt of app: it holds a damaged certificate', { crt: web.crt.slice(0, 200) }, files],
  ['etcd.crt: no release has it', web, { ...files, 'etcd.crt': 'admin' }],
] as const)('what has no place is named: %s', ([reason, values, known]) => {
  expect(match(Object(values), { files: known }).reasons).toContain(reason);
});
