import type { BelayError } from '@belay/core';
import type { ReleaseId, UpgradeResult } from '@belay/helm-recovery';
import { blockerOf, type ReadyComponent } from '@belay/plan-components';
import type { ComponentPreview } from './preview.ts';

/** The result of one component. It holds no values, so it is safe to show. */
export type ComponentOutcome = ReleaseId &
  (
    | (UpgradeResult & { readonly milliseconds: number; readonly changed: boolean })
    | { readonly action: 'failed'; readonly error: BelayError; readonly milliseconds?: number }
    | { readonly action: 'not-started' }
  );

/** `busy` means that someone else is working on a release, and nothing at all was changed. */
export type Verdict = 'done' | 'failed' | 'busy';

export function verdictOf(outcomes: readonly ComponentOutcome[]): Verdict {
  if (outcomes.every((outcome) => 'revision' in outcome)) return 'done';
  const errors = outcomes.flatMap((outcome) => ('error' in outcome ? outcome.error : []));
  const changed = outcomes.some((outcome) => 'changed' in outcome && outcome.changed);
  return !changed && errors.length > 0 && errors.every(({ code }) => code === 'Busy') ? 'busy' : 'failed';
}

/** The same for a dry run. */
export function verdictOfPreviews(previews: readonly ComponentPreview[]): Verdict {
  const errors = previews.flatMap((preview) => ('error' in preview ? preview.error : []));
  return errors.length === 0 ? 'done' : errors.every(({ code }) => code === 'Busy') ? 'busy' : 'failed';
}

/** If a release is in a state that only a person can resolve, the outcomes of not starting. Otherwise undefined. */
export function blockedOutcomes(ready: readonly ReadyComponent[]): ComponentOutcome[] | undefined {
  if (!ready.some(blockerOf)) return undefined;
  return ready.map((prepared) => {
    const [{ release }, error] = [prepared.upgrade, blockerOf(prepared)];
    return error ? { ...release, action: 'failed', error } : { ...release, action: 'not-started' };
  });
}

/** A skipped release may still have changed: it may have been rolled back, or have had its CRDs applied. */
export function hasChanged({ component, before }: ReadyComponent, result: UpgradeResult): boolean {
  const appliedCrds =
    component.crds === 'apply' && [...before.crds.changed, ...before.crds.missing].length > 0;
  return result.action !== 'skipped' || result.revision !== before.release.revision || appliedCrds;
}
