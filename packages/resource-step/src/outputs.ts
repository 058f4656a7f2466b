import type { Extractor } from '@belay/conditions';
import { BelayError, textAt, type JsonObject } from '@belay/core';

export interface Output {
  readonly name: string;
  readonly extractor: Extractor;
  /** The value when `get --ignore-not-found` finds nothing, and only then. */
  readonly fallback: string;
}

export function listOf(items: JsonObject[]): JsonObject {
  return { apiVersion: 'v1', kind: 'List', metadata: { resourceVersion: '' }, items };
}

export function fallbacksOf(outputs: readonly Output[]): Record<string, string> {
  return Object.fromEntries(outputs.map(({ name, fallback }) => [name, fallback]));
}

/** Every output that the one snapshot yields, and an error for each that it does not. */
export async function extractOutputs(
  outputs: readonly Output[],
  snapshot: JsonObject,
  subject: string,
): Promise<{ values: Record<string, string>; errors: BelayError[] }> {
  const values: [string, string][] = [];
  const errors: BelayError[] = [];
  for (const { name, extractor } of outputs) {
    try {
      values.push([name, await extractor.extract(snapshot)]);
    } catch (thrown) {
      errors.push(BelayError.from(thrown).about(`output '${name}' of ${subject}`));
    }
  }
  return { values: Object.fromEntries(values), errors };
}

/** Anything read from a Secret, except what names it: later messages would be of no use without that. */
export function secretsAmong(outputs: Record<string, string>, objects: readonly JsonObject[]): string[] {
  if (!objects.some(({ apiVersion, kind }) => apiVersion === 'v1' && kind === 'Secret')) return [];
  const names = objects.flatMap((object) =>
    ['name', 'namespace', 'uid'].map((field) => textAt(object, 'metadata', field)),
  );
  return Object.values(outputs).filter((value) => !names.includes(value));
}
