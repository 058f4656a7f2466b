import { BelayError, mapConcurrently } from '@belay/core';
import { previewUpgrade, type Preview, type ProvidedObject, type ReleaseId } from '@belay/helm-recovery';
import { helmConcurrency, type ReadyComponent } from '@belay/plan-components';

export type ComponentPreview = ReleaseId &
  (Omit<Preview, 'provides'> | { readonly action: 'failed'; readonly error: BelayError });

/** The objects that a component and all that it needs would create, for the components after it. */
type WithProvided = [preview: ComponentPreview, provided: readonly ProvidedObject[]];

/**
 * What each component would change in the cluster as it is now. Writes nothing. A component fails as Helm's dry run
 * does, unless it lacks only what the components that it needs will create.
 */
export async function previewPlan(
  ready: readonly ReadyComponent[],
  onWarning: (component: string, warning: string) => void,
  { notes }: { readonly notes?: boolean | undefined } = {},
): Promise<ComponentPreview[]> {
  const started = new Map<string, Promise<WithProvided>>();
  const previewComponent = async ({ component, upgrade }: ReadyComponent): Promise<WithProvided> => {
    // A component comes after all that it needs, so those have started.
    const needed = await Promise.all(component.needs.flatMap((id) => started.get(id) ?? []));
    const earlier = [...new Set(needed.flatMap(([, provided]) => provided))];
    try {
      const { provides, ...preview } = await previewUpgrade(upgrade, {
        skipIfCurrent: true,
        crds: component.crds,
        notes,
        earlier,
        onWarning: (warning) => onWarning(component.id, warning),
      });
      return [{ ...upgrade.release, ...preview }, [...earlier, ...provides]];
    } catch (error) {
      return [{ ...upgrade.release, action: 'failed', error: BelayError.from(error) }, earlier];
    }
  };
  return mapConcurrently(ready, helmConcurrency, async (prepared) => {
    const result = previewComponent(prepared);
    started.set(prepared.component.id, result);
    return (await result)[0];
  });
}
