import { numberAt, type Json } from '@belay/core';

/**
 * Says that a status or a list entry describes an older generation than the one wanted, if it does.
 * An `observedGeneration` that is absent or not an integer tells nothing.
 */
export function staleness(holder: Json | undefined, generation: number | undefined): string | undefined {
  const observed = numberAt(holder, 'observedGeneration');
  if (generation === undefined || observed === undefined) return undefined;
  return Number.isInteger(observed) && observed < generation
    ? `observedGeneration ${observed} is behind generation ${generation}`
    : undefined;
}
