import { BelayError, parseYaml } from '@belay/core';
import { isRepeatable, readOperations } from './merge/json-patch.ts';
import type { ResourceStep } from './step.ts';

/** False for a JSON patch that could change an object a second time, and for one whose manifest is not known yet. */
export function isRepeatableStep({ action, mergeStrategy, manifest }: ResourceStep): boolean {
  if (action !== 'patch' || mergeStrategy !== 'json') return true;
  if (!manifest) return false;
  try {
    return parseYaml(manifest).every((source) => isRepeatable(readOperations(source)));
  } catch (error) {
    // The step will fail with the same error before it sends anything.
    if (error instanceof BelayError) return true;
    throw error;
  }
}
