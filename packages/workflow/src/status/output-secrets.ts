import { textsIn, tryParseJson } from '@belay/core';
import type { NodeStatus } from './types.ts';

/**
 * The texts of a node's outputs that a later step might quote: each whole, each string in it if it is JSON, and what
 * those decode to as base64. A stored output does not say whether it came from a Secret, so any of them may have.
 */
export function possibleSecretsIn({ outputs }: NodeStatus): string[] {
  const values = [outputs?.result, ...(outputs?.parameters ?? []).map(({ value }) => value)];
  return values
    .flatMap((value) => (value === undefined ? [] : [value.trim(), ...textsIn(tryParseJson(value))]))
    .flatMap((text) => (/^[A-Za-z\d+/]+=*$/.test(text) ? [text, decoded(text)] : [text]));
}

function decoded(base64: string): string {
  return Buffer.from(base64, 'base64').toString().trim();
}
