// Signs and verifies service-account tokens, with the algorithms that Kubernetes chooses for each kind of key. Pure.
import { sign, verify, type KeyObject } from 'node:crypto';
import { numberAt, tryParseJson } from '@belay/core';

const byCurve = new Map([
  ['prime256v1', 'ES256'],
  ['secp384r1', 'ES384'],
  ['secp521r1', 'ES512'],
]);

function algorithmOf(key: KeyObject): { alg: string; hash: string } {
  const alg = byCurve.get(key.asymmetricKeyDetails?.namedCurve ?? '') ?? 'RS256';
  return { alg, hash: `sha${alg.slice(2)}` };
}

export function isSignedBy(token: string, key: KeyObject): boolean {
  const [header, claims, signature] = token.trim().split('.');
  if (signature === undefined) return false;
  const signed = Buffer.from(`${header}.${claims}`);
  try {
    const verifier = { key, dsaEncoding: 'ieee-p1363' } as const;
    return verify(algorithmOf(key).hash, signed, verifier, Buffer.from(signature, 'base64url'));
  } catch {
    // A signature of another kind of key has the wrong length.
    return false;
  }
}

/** A token with the same claims, signed by this private key. */
export function signedAgain(token: string, key: KeyObject): string {
  const { alg, hash } = algorithmOf(key);
  const signed = `${Buffer.from(JSON.stringify({ alg })).toString('base64url')}.${token.split('.')[1]}`;
  const signature = sign(hash, Buffer.from(signed), { key, dsaEncoding: 'ieee-p1363' });
  return `${signed}.${signature.toString('base64url')}`;
}

/** In milliseconds, by the clock of the API server that issued it. */
export function issuedAt(token: string): number | undefined {
  const seconds = numberAt(
    tryParseJson(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()),
    'iat',
  );
  return seconds && seconds * 1000;
}
