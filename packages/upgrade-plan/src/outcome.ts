import type { BelayError } from '@belay/core';
import type { Release, UpgradeResult } from '@belay/helm-recovery';
import { blockerOf, type ReadyComponent } from '@belay/plan-components';

/** What came of one component. It holds no values, so it is safe to show. */
export type Outcome = Release &
  (
    | (UpgradeResult & { readonly milliseconds: number; readonly changed: boolean })
    | { readonly action: 'failed'; readonly error: BelayError; readonly milliseconds?: number }
    | { readonly action: 'not-started' }
  );

/** `busy`: someone else is at work, and nothing at all was changed. */
export function verdictOf(outcomes: readonly Outcome[]): 'done' | 'failed' | 'busy' {
  if (outcomes.every((outcome) => 'revision' in outcome)) return 'done';
  const errors = outcomes.flatMap((outcome) => ('error' in outcome ? outcome.error : []));
  const changed = outcomes.some((outcome) => 'changed' in outcome && outcome.changed);
  return !changed && errors.length > 0 && errors.every(({ code }) => code === 'Busy') ? 'busy' : 'failed';
}

/** The outcomes of a plan that must not start, because a release needs a person. Otherwise undefined. */
export function refusalOf(ready: readonly ReadyComponent[]): Outcome[] | undefined {
  if (!ready.some(blockerOf)) return undefined;
  return ready.map((prepared) => {
    const [{ release }, error] = [prepared.upgrade, blockerOf(prepared)];
    return error ? { ...release, action: 'failed', error } : { ...release, action: 'not-started' };
  });
}

/** A release that was current by its turn may have been rolled back to that, or have had its CRDs applied. */
export function hasChanged({ component, before }: ReadyComponent, result: UpgradeResult): boolean {
  const appliedCrds =
    component.crds === 'apply' && [...before.crds.changed, ...before.crds.missing].length > 0;
  return result.action !== 'skipped' || result.revision !== before.release.revision || appliedCrds;
}
