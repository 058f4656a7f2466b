// Real certificates with short names, and plans, journals and releases made of them.
import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';
import { PlanSnapshot } from './inventory/snapshot.ts';
import type { Journal, PhaseName } from './phases/journal.ts';
import { parseKeyPair } from './rotation/new-certificates.ts';
import { issueLeaf, newKey, renewAuthority, replaceAuthority, type CertifiedKey } from './x509/issue.ts';
import { keyToPem, pemBlocks } from './x509/pem.ts';

function selfSigned(name: string) {
  const flags = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -days 900 -subj /CN=${name}`;
  const pem = execFileSync('openssl', flags.split(' '), { encoding: 'utf8', stdio: 'pipe' });
  return parseKeyPair({ certificate: pem, key: pem }, name);
}

const [old, partner] = [selfSigned('ca'), selfSigned('partner')];

export const day = 86_400_000;
/** Read after the authorities are made, since they are valid only from that second on. */
export const now = Date.now();
const valid = (fromDay = -1, untilDay = 90) => ({ from: now + fromDay * day, until: now + untilDay * day });

async function leaf(issuer: CertifiedKey, subject: string, period = valid()) {
  const privateKey = await newKey(undefined);
  const template = { subject, names: ['web.shop.svc'], previous: undefined, privateKey, period };
  return { certificate: await issueLeaf(template, issuer), privateKey };
}

const next = await replaceAuthority(old, valid(-1, 900));
const pairs = {
  old,
  partner,
  next,
  renewed: await renewAuthority(old, valid(-1, 1800)),
  web: await leaf(old, 'CN=web', valid(-9)),
  newWeb: await leaf(next, 'CN=web'),
  expired: await leaf(old, 'CN=web', valid(-9, -1)),
  expiring: await leaf(old, 'CN=web', valid(-9, 9)),
  future: await leaf(old, 'CN=web', valid(9)),
  admin: await leaf(old, 'CN=admin'),
  oldNode: await leaf(old, 'CN=system:node:a'),
  newNode: await leaf(next, 'CN=system:node:b'),
};

export const x509Of = (name: string) => Object(pairs)[name].certificate;

/** `pem('old web.key')` is the old authority's certificate, followed by the key of the leaf `web`. */
export const pem = (names: string) =>
  (names.match(/\S+/g) ?? [])
    .map((name) =>
      name.endsWith('.key') ? keyToPem(Object(pairs)[name.slice(0, -4)].privateKey) : String(x509Of(name)),
    )
    .join('');

export const pemPair = (name: string) => ({ certificate: pem(name), key: pem(`${name}.key`) });

/** The reverse of `pem`. The renewed authority's key is the old one's. */
export function namesIn(text: string) {
  const names = Object.keys(pairs).flatMap((name) => [name, `${name}.key`]);
  return pemBlocks(text)
    .map(({ body }) => names.find((name) => pemBlocks(pem(name))[0]?.body === body))
    .join(' ');
}

/** An authority in `ca.crt`, and its leaf `web` in the component `app`. */
export const planWith = (authority = {}, certificate = {}) => ({
  authorities: [{ name: 'ca', certFile: 'ca.crt', keyFile: 'ca.key', ...authority }],
  certificates: [
    { name: 'web', authority: 'ca', component: 'app', certValue: 'crt', keyValue: 'key', ...certificate },
  ],
  hooks: {},
});

export const journalOf = (kind: Journal['kind'], phase: PhaseName = 'issue'): Journal => ({
  format: 1,
  id: 'id',
  kind,
  phase,
  authority:
    kind === 'leaves'
      ? undefined
      : { name: 'ca', old: pem('old'), next: pemPair(kind === 'renew' ? 'renewed' : 'next') },
  leaves: [{ name: 'web', ...pemPair('newWeb') }],
  hooksRun: [],
  nodes: [],
});

const pems = (names: Record<string, string>) =>
  Object.entries(names).map(([key, value]) => [key, pem(value)] as const);

/** The files, and the values of the release `shop/app`, each in the notation of `pem`. */
export function snapshotOf(files: Record<string, string>, values = {}, objects: object[] = []) {
  const release = {
    namespace: 'shop',
    values: Object.fromEntries(pems(values)),
    defaults: {},
    objects: () => objects,
    hooks: () => [],
  };
  return new PlanSnapshot(
    new Map(pems({ 'ca.crt': 'old', 'ca.key': 'old.key', ...files })),
    new Map([['app', Object(release)]]),
  );
}

/** Expects an error whose message has this text or, without one, no error. */
export function expectRefusal(check: () => unknown, message: string | undefined) {
  if (message === undefined) expect(check).not.toThrow();
  else expect(check).toThrow(message);
}
