// Go's strings are UTF-8, and its positions count bytes.
import type { Budget } from './budget.ts';

const beyondAscii = /\P{ASCII}/u;

/** The text with one character for each byte, so that positions in it are Go's. */
export function asBytes(text: string): string {
  return beyondAscii.test(text) ? Buffer.from(text).toString('latin1') : text;
}

/** Whole characters, or else one stray byte. */
const run =
  /((?:[^\x80-\xFF]|[\xC2-\xDF][\x80-\xBF]|[\xE0-\xEF][\x80-\xBF]{2}|[\xF0-\xF4][\x80-\xBF]{3}){1,4096})|[^]/g;

/** The reverse. Each byte of a character that was cut becomes U+FFFD, as in Go's JSON. */
export function fromBytes(bytes: string): string {
  if (!beyondAscii.test(bytes)) return bytes;
  return bytes.replace(run, (_, whole?: string) =>
    whole ? Buffer.from(whole, 'latin1').toString() : '\uFFFD',
  );
}

export function sliceBytes(text: string, budget: Budget, start?: number, end?: number): string {
  if (beyondAscii.test(text)) budget.spend(text.length / 8);
  return fromBytes(asBytes(text).slice(start, end));
}
