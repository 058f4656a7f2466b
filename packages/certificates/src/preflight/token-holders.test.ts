import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { signedAgain } from '../x509/jwt.ts';
import { tokenHolders } from './token-holders.ts';

const old = generateKeyPairSync('rsa', { modulusLength: 2048 });
const next = generateKeyPairSync('ec', { namedCurve: 'P-384' });
const minute = 60_000;
const metadata = (name: string) => ({ name, namespace: 'shop' });
const secret = (name: string, { privateKey }: typeof old) => ({
  kind: 'Secret',
  metadata: metadata(name),
  data: { token: btoa(signedAgain('e30.e30.', privateKey)) },
});
const node = (name: string, status: string) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name },
  status: { conditions: [{ type: 'Ready', status }] },
});
const projected = (expirationSeconds: number) => [
  { name: 'token', projected: { sources: [{ serviceAccountToken: { expirationSeconds } }] } },
];

function holders(
  minutesSince: number,
  { created = -1, phase = 'Running', ...spec }: Record<string, unknown>,
) {
  const pod = {
    kind: 'Pod',
    metadata: { ...metadata('web'), creationTimestamp: new Date(Number(created) * minute).toISOString() },
    spec: { nodeName: 'up', volumes: projected(3600), ...spec },
    status: { phase },
  };
  const seen = {
    secrets: [secret('stale', old), secret('fresh', next)],
    pods: [pod],
    nodes: [node('up', 'True'), node('down', 'Unknown')],
  };
  return tokenHolders(old.publicKey, { ...Object(seen), switchedAt: 0, now: minutesSince * minute });
}

test('only the Secrets whose token the old key signed are named', () => {
  expect(holders(0, {}).secrets).toEqual(['Secret shop/stale']);
});

test.for([
  ['a pod waits for its kubelet', 10, {}, 43],
  ['then it has a new token', 53, {}, 'safe'],
  ['a long-lived token is refreshed after a day', 60, { volumes: projected(30 * 86_400) }, 23 * 60 + 5],
  ['a later pod never had the old one', 1, { created: 1 }, 'safe'],
  ['a pod without a token', 1, { volumes: [] }, 'safe'],
  ['a pod that has ended', 1, { phase: 'Succeeded' }, 'safe'],
  ['a pod that has no node yet', 1, { nodeName: undefined }, 'safe'],
  ['a kubelet that is down refreshes nothing', 600, { nodeName: 'down' }, 'stuck'],
  [
    'a reissued Secret may not have been read again',
    600,
    { volumes: [{ name: 'token', secret: { secretName: 'fresh' } }] },
    'stuck',
  ],
] as const)('%s', ([, minutesSince, pod, expected]) => {
  const { stuck, waiting, wait } = holders(minutesSince, pod);
  expect(stuck.length > 0 ? 'stuck' : waiting.length > 0 ? wait / minute : 'safe').toBe(expected);
});
