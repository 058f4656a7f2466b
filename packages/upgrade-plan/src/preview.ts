import { BelayError } from '@belay/core';
import { previewUpgrade, type Preview, type ProvidedObject, type Release } from '@belay/helm-recovery';
import { fewAtATime, type ReadyComponent } from '@belay/plan-components';

export type Forecast = Release &
  (Omit<Preview, 'provides'> | { readonly action: 'failed'; readonly error: BelayError });

interface Outlook {
  readonly forecast: Forecast;
  /** Its own, and those of all that it needs. */
  readonly provides: readonly ProvidedObject[];
}

/**
 * What each component would change in the cluster as it is now. Writes nothing. One fails as Helm's dry run does,
 * unless it only lacks what the components that it needs will supply.
 */
export async function previewPlan(
  ready: readonly ReadyComponent[],
  onWarning: (component: string, warning: string) => void,
  { notes }: { readonly notes?: boolean | undefined } = {},
): Promise<Forecast[]> {
  const outlooks = new Map<string, Promise<Outlook>>();
  const preview = async ({ component, upgrade }: ReadyComponent): Promise<Outlook> => {
    // A component comes after all that it needs, so those have started.
    const needed = await Promise.all(component.needs.flatMap((id) => outlooks.get(id) ?? []));
    const earlier = [...new Set(needed.flatMap(({ provides }) => provides))];
    try {
      const { provides, ...forecast } = await previewUpgrade(upgrade, {
        skipIfCurrent: true,
        crds: component.crds,
        notes,
        earlier,
        onWarning: (warning) => onWarning(component.id, warning),
      });
      return { forecast: { ...upgrade.release, ...forecast }, provides: [...earlier, ...provides] };
    } catch (error) {
      return {
        forecast: { ...upgrade.release, action: 'failed', error: BelayError.from(error) },
        provides: earlier,
      };
    }
  };
  return fewAtATime(ready, async (item) => {
    const outlook = preview(item);
    outlooks.set(item.component.id, outlook);
    return (await outlook).forecast;
  });
}
