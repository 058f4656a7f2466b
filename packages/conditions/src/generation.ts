import { numberAt, type Json } from '@belay/core';

/**
 * Why a status or a list entry is stale, if it describes an older generation than the one wanted. An
 * `observedGeneration` that is absent or not an integer is ignored.
 */
export function whyStale(
  holder: Json | undefined,
  generation: number | bigint | undefined,
): string | undefined {
  const observed = numberAt(holder, 'observedGeneration');
  if (generation === undefined || observed === undefined) return undefined;
  return Number.isInteger(observed) && observed < generation
    ? `observedGeneration ${observed} is behind generation ${generation}`
    : undefined;
}
