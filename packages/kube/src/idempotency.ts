import { createHash } from 'node:crypto';

/** The annotation that holds a step's idempotency key, by which it recognises its own object after a retry. */
export const createdBy = 'belay/created-by';

// Generated names look like the API server's own, so that whatever is derived from them still fits.
const alphabet = 'bcdfghjklmnpqrstvwxz2456789';
const suffixLength = 5;
const longestName = 63;

/** A name for `generateName` that is the same whenever the same seed asks for it. */
export function generatedName(prefix: string, ...seed: readonly (string | number)[]): string {
  const digest = createHash('sha256').update(JSON.stringify(seed)).digest();
  const suffix = Array.from({ length: suffixLength }, (_, index) =>
    alphabet.charAt(digest.readUInt32BE(4 * index) % alphabet.length),
  );
  return prefix.slice(0, longestName - suffixLength) + suffix.join('');
}
