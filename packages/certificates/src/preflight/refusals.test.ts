import { test } from 'vitest';
import { day, expectRefusal, now, pem, pemPair, planWith, snapshotOf, x509Of } from '../pki.fixture.ts';
import { checkSigners, parseKeyPair } from '../rotation/new-certificates.ts';
import { expectUnexpired } from './api-server.ts';
import { checkAuthorityFiles, checkLeafFiles } from './files.ts';
import { deployedRevision } from './release.ts';
import { refuseReplacedAuthority } from './replaced-authority.ts';

const [authority] = planWith({ trustedBy: [{ file: 'bundle' }] }).authorities;

test.for([
  ['next', { bundle: 'partner old' }, undefined],
  ['next', {}, undefined],
  ['next', { bundle: 'web' }, 'bundle: it should hold a bundle of authorities, but has only a leaf'],
  [
    'next',
    { bundle: 'old old.key' },
    "bundle: it should hold a bundle in PEM, but has a block of the type 'private key'",
  ],
  ['next', { 'ca.key': 'old.key old' }, 'ca.key: it should hold a key'],
  ['renewed', { 'ca.key': 'old.key old' }, undefined],
] as const)("the authority's files, before a change to %s: %j", ([next, files, message]) => {
  const change = Object({ entry: authority, old: x509Of('old'), next: x509Of(next) });
  expectRefusal(() => checkAuthorityFiles(change, snapshotOf(files)), message);
});

test.for([
  ['', '', undefined],
  ['web', 'web.key', undefined],
  ['newWeb', 'web.key', undefined],
  ['web', 'newWeb.key', undefined],
  ['admin', 'admin.key', "crt: it holds 'CN=admin', which is not the certificate web"],
  ['web', 'admin.key', 'key: it holds a key that is not that of the certificate web'],
  ['web web.key', 'web.key', 'crt: it should hold a certificate'],
] as const)("a leaf's files with %j and %j", ([crt, key, message]) => {
  const [entry] = planWith({}, { certFile: 'crt', keyFile: 'key' }).certificates;
  const snapshot = snapshotOf({ crt, key }, { crt: 'web' });
  expectRefusal(() => checkLeafFiles(Object(entry), pemPair('newWeb'), snapshot), message);
});

test.for([
  ['old', 'old', undefined],
  ['old', 'partner', undefined],
  ['old', 'old next', undefined],
  ['old', 'partner next', 'it has been replaced'],
  ['next', 'old', undefined],
] as const)('the authority %s, where a bundle has %j', ([own, bundle, message]) => {
  expectRefusal(
    () => refuseReplacedAuthority(Object(authority), [x509Of(own)], pem(bundle), 'bundle'),
    message,
  );
});

test.for([
  ['old', 'signerKey', undefined],
  ['next', 'signerKey', undefined],
  ['partner', 'signerKey', "it does not hold the authority 'ca'"],
  ['old', undefined, 'a signer needs the new key too'],
] as const)('a signer with %s and the keyValue %s, before a replacement', ([signer, keyValue, message]) => {
  const [entry] = planWith({ signers: [{ component: 'app', certValue: 'signer', keyValue }] }).authorities;
  const issuer = { name: 'ca', old: x509Of('old'), next: parseKeyPair(pemPair('next'), '') };
  expectRefusal(() => checkSigners(Object(entry), issuer, snapshotOf({}, { signer })), message);
});

const longLived = Object.create(x509Of('web'), {
  validTo: { value: '2999-01-01' },
  issuer: { value: 'CN=ca' },
  verify: { value: () => true },
});

test.for([
  [x509Of('web'), 'old', 0, undefined],
  [x509Of('expired'), 'old', 0, '--kube-insecure-skip-tls-verify'],
  [longLived, 'old', 1000, 'its authority expired'],
  [longLived, 'old renewed', 1000, undefined],
  [longLived, 'partner', 1000, undefined],
] as const)("the API server's certificate: case %#", ([served, ca, days, message]) => {
  expectRefusal(
    () => expectUnexpired(served, Object({ server: 'api', ca: pem(ca) }), now + days * day),
    message,
  );
});

test.for([
  [undefined, [], [], 'it has no deployed revision'],
  [{ size: 1 }, [{ size: 1 }], [], undefined],
  [{ size: 1 }, [{ size: 2 }], ['crt'], 'revision 2 did not finish'],
  [{ crt: 'a' }, [{ crt: 'b' }], [], 'revision 2 did not finish'],
  [{ crt: 'a' }, [{ crt: 'b' }], ['crt'], undefined],
] as const)(
  'a release deployed with %j, then tried with %j, ignoring %j',
  ([values, tried, paths, message]) => {
    const release = {
      deployed: values && { number: 1, values },
      attempts: tried.map((one) => ({ number: 2, values: one })),
    };
    const ignored = paths.map((path) => ({ component: 'app', path }));
    expectRefusal(() => deployedRevision('app', Object(release), ignored), message);
  },
);
