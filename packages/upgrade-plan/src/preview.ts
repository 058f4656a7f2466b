import { BelayError } from '@belay/core';
import { previewUpgrade, type Preview, type Release } from '@belay/helm-recovery';
import { fewAtATime } from './few-at-a-time.ts';
import type { ReadyComponent } from './prepare.ts';

export type Forecast = Release & (Preview | { readonly action: 'failed'; readonly error: BelayError });

/** What each component would change in the cluster as it is now. Writes nothing. */
export function previewPlan(
  ready: readonly ReadyComponent[],
  onWarning: (component: string, warning: string) => void,
): Promise<Forecast[]> {
  return fewAtATime(ready, async ({ component, upgrade }): Promise<Forecast> => {
    const options = {
      skipIfCurrent: true,
      onWarning: (warning: string) => onWarning(component.id, warning),
    };
    try {
      return { ...upgrade.release, ...(await previewUpgrade(upgrade, options)) };
    } catch (error) {
      return { ...upgrade.release, action: 'failed', error: BelayError.from(error) };
    }
  });
}
