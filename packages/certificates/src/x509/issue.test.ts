import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { PlanSnapshot } from '../inventory/snapshot.ts';
import { nextAuthority, nextLeaf, parseKeyPair } from '../rotation/new-certificates.ts';
import { lifetimeOf } from './certificate.ts';
import { parseChain, parseKey } from './pem.ts';

const folder = mkdtempSync(join(tmpdir(), 'belay-test-'));
afterAll(() => rmSync(folder, { recursive: true }));
const openssl = (line: string, input?: string) =>
  execFileSync('openssl', line.split(' '), { cwd: folder, input, encoding: 'utf8', stdio: 'pipe' });
const day = 86_400_000;
const entry = { name: 'web', authority: 'ca', certFile: 'crt', keyFile: 'key' };

function issued(name: string, key: string, flags: string) {
  writeFileSync(join(folder, `${name}.key`), openssl(key));
  openssl(`req -x509 -utf8 -key ${name}.key -out ${name}.crt ${flags}`);
  const read = (suffix: string) => readFileSync(join(folder, name + suffix), 'utf8');
  return { certificate: read('.crt'), key: read('.key') };
}

function session(key: string, { caDays = 3650, leafDays = 90 } = {}) {
  const ca = parseKeyPair(issued('ca', key, `-subj /O=Zürich/CN=ca -days ${caDays}`), 'ca');
  const extensions = [
    'basicConstraints=CA:false',
    'subjectAltName=DNS:*.a.example,IP:::1,URI:spiffe://a/b',
    'extendedKeyUsage=clientAuth',
    '1.2.3.4=ASN1:UTF8:own',
  ];
  const leaf = issued(
    'web',
    key,
    `-subj /O=one/O=twö/CN=web -days ${leafDays} -CA ca.crt -CAkey ca.key -addext ${extensions.join(' -addext ')}`,
  );
  const warnings: string[] = [];
  const next = (more = {}, files = leaf, issuer = ca) =>
    nextLeaf(
      { ...entry, ...more },
      { name: 'ca', old: ca.certificate, next: issuer },
      new PlanSnapshot(
        new Map([
          ['crt', files.certificate],
          ['key', files.key],
        ]),
        new Map(),
      ),
      {
        now: Date.now(),
        onWarning: (warning) => warnings.push(warning),
      },
    );
  return { ca, leaf, next, warnings };
}

/** All but what has to differ. */
const described = (pem: string) =>
  openssl(
    'x509 -noout -text -nameopt dump_all,dump_der -certopt no_serial,no_validity,no_pubkey,no_sigdump,no_signame',
    pem,
  )
    .replace(/X509v3 \w+ Key Identifier: *\n.*/g, '')
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
const verifies = (leaf: string, authority: string) => {
  writeFileSync(join(folder, 'trusted'), authority);
  return openssl('verify -CAfile trusted', leaf);
};
const sec1 = 'ecparam -name prime256v1 -genkey';

test.for([
  ['genrsa -traditional 2048', 'RSA PRIVATE KEY'],
  ['genrsa 2048', 'PRIVATE KEY'],
  [sec1, 'EC PRIVATE KEY'],
  ['genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-521', 'PRIVATE KEY'],
  ['genpkey -algorithm ED25519', 'PRIVATE KEY'],
] as const)(
  'a leaf from `%s` gets a new key of its kind and form, and keeps the rest',
  async ([command, label]) => {
    const { ca, leaf, next } = session(command);
    const renewed = await next();
    const [before, after] = [parseKeyPair(leaf, ''), parseKeyPair(renewed, '')];
    expect(renewed.key.split('\n')[0]).toBe(`-----BEGIN ${label}-----`);
    expect(after.privateKey.key.asymmetricKeyDetails).toEqual(before.privateKey.key.asymmetricKeyDetails);
    expect(
      [before, after].map(({ privateKey }) => after.certificate.checkPrivateKey(privateKey.key)),
    ).toEqual([false, true]);
    expect(described(renewed.certificate)).toEqual(described(leaf.certificate));
    expect(lifetimeOf(after.certificate)).toBe(90 * day);
    expect(Date.parse(after.certificate.validFrom)).toBeLessThan(Date.now() - 60_000);
    expect(verifies(renewed.certificate, String(ca.certificate))).toContain('OK');
  },
);

test('what the plan gives goes before what is in use, and is enough for a first certificate', async () => {
  const { next } = session(sec1);
  const given = {
    subject: 'O=system:masters,CN=admin',
    names: ['b.example', '10.0.0.1'],
    usages: ['server auth'],
    validity: '48h',
  };
  for (const pair of [await next(given), await next(given, { certificate: '', key: '' })]) {
    const [certificate] = parseChain(pair.certificate, '');
    expect([
      certificate.subject,
      certificate.subjectAltName,
      certificate.keyUsage,
      lifetimeOf(certificate),
    ]).toEqual([
      'O=system:masters\nCN=admin',
      'DNS:b.example, IP Address:10.0.0.1',
      ['1.3.6.1.5.5.7.3.1'],
      2 * day,
    ]);
  }
});

test('a lifetime is cut to the authority with a warning', async () => {
  const { ca, next, warnings } = session(sec1, { caDays: 20 });
  const cut = await next();
  expect([parseChain(cut.certificate, '')[0].validTo, ...warnings]).toEqual([
    ca.certificate.validTo,
    expect.stringContaining('is cut'),
  ]);
  await expect(next({ validity: '21d' })).rejects.toThrow(/too long.*--renew-ca ca/);
});

test('a renewed authority vouches for old leaves, and a replaced one does not', async () => {
  const { ca, leaf, next } = session(sec1);
  const renewed = await nextAuthority(entry, ca, 'renew', Date.now());
  expect(described(renewed.certificate)).toEqual(described(String(ca.certificate)));
  expect(verifies(leaf.certificate, renewed.certificate)).toContain('OK');

  const replaced = await nextAuthority(entry, ca, 'replace', Date.now());
  expect(() => verifies(leaf.certificate, replaced.certificate)).toThrow(/unable to get local issuer/);
  const switched = await next(
    {},
    { ...leaf, certificate: leaf.certificate + String(ca.certificate) },
    parseKeyPair(replaced, ''),
  );
  expect(switched.certificate.endsWith(replaced.certificate)).toBe(true);
  for (const { certificate } of [leaf, switched])
    expect(verifies(certificate, replaced.certificate + String(ca.certificate))).toContain('OK');
});

test('an encrypted or damaged key is named as such', () => {
  const key = openssl('genrsa -traditional 2048');
  for (const command of ['pkey', 'rsa -traditional'])
    expect(() => parseKey(openssl(`${command} -aes128 -passout pass:abcd`, key), 'k')).toThrow(
      /^k: the key is encrypted/,
    );
  expect(() => parseKey(key.replace(/\n.*\n/, '\n'), 'k')).toThrow(/^k: it holds a damaged key/);
  expect(() => parseChain('-----BEGIN CERTIFICATE-----\nMIIB', 'c')).toThrow(
    /^c: it holds a damaged certificate/,
  );
});
