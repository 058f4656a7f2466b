import { entriesOf, isJsonObject, valueAt, type Json } from '@belay/core';
import type { CelInput } from '@bufbuild/cel';
import { whyStale } from '../generation.ts';

/** JSON for CEL. Whole numbers become ints, and maps become Maps, where no key is special. */
export function celInput(value: Json): CelInput {
  if (Array.isArray(value)) return value.map(celInput);
  if (isJsonObject(value)) return new Map(entriesOf(value).map(([key, item]) => [key, celInput(item)]));
  if (typeof value === 'bigint') return BigInt.asIntN(64, value) === value ? value : Number(value);
  return typeof value === 'number' && Number.isSafeInteger(value) ? BigInt(value) : value;
}

/**
 * A copy in which each stale list entry keeps only what identifies it, and why the first is stale. An expression
 * that picks other entries by type gives the same answer on the copy; one that depends on a stale entry does not.
 */
export function withoutStaleFields(
  root: Json,
  generation: number | bigint,
): { copy: Json; stale: string | undefined } {
  let stale: string | undefined;
  const copyEntry = (entry: Json): Json => {
    const why = whyStale(entry, generation);
    if (why === undefined) return copy(entry);
    stale ??= why;
    return { type: valueAt(entry, 'type'), observedGeneration: valueAt(entry, 'observedGeneration') };
  };
  const copy = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(copyEntry);
    return isJsonObject(value)
      ? Object.fromEntries(entriesOf(value).map(([key, item]) => [key, copy(item)]))
      : value;
  };
  return { copy: copy(root), stale };
}
