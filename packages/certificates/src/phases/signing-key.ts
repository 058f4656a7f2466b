// Decides what each phase of a service-account key's rotation puts where. Pure.
import { createPublicKey, type KeyObject } from 'node:crypto';
import { isSameLocation, signingKeyLocations, type PemLocation } from '../inventory/locations.ts';
import type { PlanSnapshot } from '../inventory/snapshot.ts';
import type { Pki } from '../schema/schema.ts';
import { keyToPem, parseKey, type PrivateKey } from '../x509/pem.ts';
import { withoutKey, withPublicKey } from '../x509/signing-key.ts';
import type { Journal, PhaseName } from './journal.ts';

export interface SigningKeyChange {
  readonly old: PrivateKey;
  readonly next: PrivateKey;
}

export function signingKeyChangeOf({ signingKey }: Journal): SigningKeyChange | undefined {
  return (
    signingKey && {
      old: parseKey(signingKey.old, 'the journal'),
      next: parseKey(signingKey.next, 'the journal'),
    }
  );
}

export function publicKeysOf({ old, next }: SigningKeyChange): { old: KeyObject; next: KeyObject } {
  return { old: createPublicKey(old.key), next: createPublicKey(next.key) };
}

/** Keys that a verifier holds besides the old and the new one stay. */
export function signingKeyTexts(
  phase: PhaseName,
  change: SigningKeyChange,
  plan: Pki,
  snapshot: PlanSnapshot,
): { location: PemLocation; pem: string; verifies: boolean }[] {
  const { old, next } = publicKeysOf(change);
  const verifiers = signingKeyLocations(plan, 'verifiers');
  return (phase === 'issue' ? signingKeyLocations(plan, 'signers') : verifiers).map((location) => {
    const held = snapshot.pemAt(location) ?? '';
    const verifies = verifiers.some((verifier) => isSameLocation(verifier, location));
    if (phase === 'trust') return { location, verifies, pem: withPublicKey(held, next) };
    if (phase === 'finish') return { location, verifies, pem: withoutKey(held, old) };
    const pem = keyToPem(change.next) + withoutKey(withoutKey(held, old), next);
    return { location, verifies, pem: verifies ? withPublicKey(pem, old) : pem };
  });
}
