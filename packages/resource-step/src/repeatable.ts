import { BelayError, parseYaml, textAt } from '@belay/core';
import { isRepeatable, readOperations } from './merge/json-patch.ts';
import { readFlags } from './plan/flags.ts';
import { Validation } from './plan/validation.ts';
import type { ResourceStep } from './step.ts';

/**
 * False for a JSON patch that could change an object a second time, or whose manifest is not known yet, and for a write
 * that names a `resourceVersion`, which a second time would conflict with the first.
 */
export function isRepeatableStep({ action, mergeStrategy, manifest, flags = [] }: ResourceStep): boolean {
  const isJsonPatch = action === 'patch' && mergeStrategy === 'json';
  const mayNameVersion =
    ['apply', 'replace', 'patch'].includes(action) && manifest?.includes('resourceVersion');
  // A forced replace drops the version, and has to go on to create what it has deleted.
  const isForced =
    action === 'replace' && readFlags(flags, action, new Validation(undefined, true))?.flags.force;
  if (!isJsonPatch && (!mayNameVersion || isForced)) return true;
  if (!manifest) return false;
  try {
    return parseYaml(manifest).every((source) =>
      isJsonPatch
        ? isRepeatable(readOperations(source))
        : !textAt(source.value, 'metadata', 'resourceVersion'),
    );
  } catch (error) {
    // The step will fail with the same error before it sends anything.
    if (error instanceof BelayError) return true;
    throw error;
  }
}
