// The texts that hold a service-account key. Kubernetes signs with the first private key of a text, and verifies
// with every key in it, public or private. So one text can serve both ends. Pure.
import { createPublicKey, type KeyObject } from 'node:crypto';
import { filterBlocks, hasPrivateKey, pemBlocks, type PemBlock } from './pem.ts';

/** Undefined for a block that is damaged, encrypted, or neither a key nor a certificate. */
export function publicKeyOf({ label, body }: PemBlock): KeyObject | undefined {
  try {
    return createPublicKey(
      `-----BEGIN ${label}-----\n${body.replace(/.{1,64}/g, '$&\n')}-----END ${label}-----\n`,
    );
  } catch {
    return undefined;
  }
}

export function verifiesWith(text: string, key: KeyObject): boolean {
  return pemBlocks(text).some((block) => isKey(block, key));
}

export function signsWith(text: string, key: KeyObject): boolean {
  const first = pemBlocks(text).find(({ label }) => hasPrivateKey(label));
  return first !== undefined && isKey(first, key);
}

export function withPublicKey(text: string, key: KeyObject): string {
  if (verifiesWith(text, key)) return text;
  return text + (/[^\n]$/.test(text) ? '\n' : '') + publicKeyToPem(key);
}

export function withoutKey(text: string, key: KeyObject): string {
  return filterBlocks(text, (block) => !isKey(block, key));
}

export function publicKeyToPem(key: KeyObject): string {
  return key.export({ type: 'spki', format: 'pem' }).toString();
}

function isKey(block: PemBlock, key: KeyObject): boolean {
  return isSameKey(publicKeyOf(block), key);
}

/** `equals` leaves an error in OpenSSL's queue for keys of different types, which a later call would throw. */
export function isSameKey(a: KeyObject | undefined, b: KeyObject): boolean {
  return a !== undefined && a.asymmetricKeyType === b.asymmetricKeyType && a.equals(b);
}
