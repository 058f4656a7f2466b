import type { Extractor } from '@belay/conditions';
import { BelayError, metadataOf, textsIn, type JsonObject } from '@belay/core';

export interface Output {
  readonly name: string;
  readonly extractor: Extractor;
  /** The value when `get --ignore-not-found` finds nothing, and only then. */
  readonly fallback: string;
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

/**
 * The outputs read from a Secret, except its name, namespace and UID, which later messages need to show. So are the
 * values of its `data` that they hold, also decoded, as a later step will use them.
 */
export function secretsAmong(outputs: Record<string, string>, objects: readonly JsonObject[]): string[] {
  if (!objects.some(({ apiVersion, kind }) => apiVersion === 'v1' && kind === 'Secret')) return [];
  const names = objects.flatMap((object) =>
    (['name', 'namespace', 'uid'] as const).map((field) => metadataOf(object)[field]),
  );
  const values = Object.values(outputs).filter((value) => !names.includes(value));
  const held = objects
    .flatMap((object) => (object.kind === 'Secret' ? textsIn(object.data) : []))
    .filter((encoded) => values.some((value) => value.includes(encoded)))
    .flatMap((encoded) => [encoded, Buffer.from(encoded, 'base64').toString()]);
  return [...new Set([...values, ...held.filter((value) => !names.includes(value))])];
}
