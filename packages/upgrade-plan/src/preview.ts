// Rehearses each component of a plan. Nothing here writes to the cluster.
import { BelayError, mapConcurrently } from '@belay/core';
import {
  diffRelease,
  previewUpgrade,
  type Preview,
  type ProvidedObject,
  type RehearsalOptions,
  type ReleaseDiff,
  type ReleaseId,
} from '@belay/helm-recovery';
import { helmConcurrency, type LoadedComponent, type ReadyComponent } from '@belay/plan-components';

interface Providing {
  readonly provides: readonly ProvidedObject[];
}

type Rehearsed<T extends Providing> = ReleaseId &
  (Omit<T, 'provides'> | { readonly action: 'failed'; readonly error: BelayError });

export type ComponentPreview = Rehearsed<Preview>;
export type ComponentDiff = Rehearsed<ReleaseDiff>;

type OnWarning = (component: string, warning: string) => void;

/** What each component would change in what Helm has stored. */
export function previewPlan(
  ready: readonly ReadyComponent[],
  onWarning: OnWarning,
  { notes }: { readonly notes?: boolean | undefined } = {},
): Promise<ComponentPreview[]> {
  return rehearseEach(ready, onWarning, ({ upgrade }, options) =>
    previewUpgrade(upgrade, { ...options, notes }),
  );
}

/** What each component would change in the live objects. */
export function diffPlan(loaded: readonly LoadedComponent[], onWarning: OnWarning): Promise<ComponentDiff[]> {
  return rehearseEach(loaded, onWarning, ({ asWritten }, options) => diffRelease(asWritten, options));
}

/** A component fails as Helm's dry run does, unless it lacks only what the components that it needs will create. */
function rehearseEach<C extends LoadedComponent, T extends Providing>(
  all: readonly C[],
  onWarning: OnWarning,
  rehearse: (component: C, options: RehearsalOptions) => Promise<T>,
): Promise<Rehearsed<T>[]> {
  const started = new Map<string, { needs: readonly string[]; result: Promise<T> }>();
  // A component comes after all that it needs, so those have started.
  const providedBy = async (needs: readonly string[]): Promise<ProvidedObject[]> => {
    const ids = new Set(needs);
    for (const id of ids) for (const need of started.get(id)?.needs ?? []) ids.add(need);
    const results = await Promise.allSettled([...ids].flatMap((id) => started.get(id)?.result ?? []));
    return results.flatMap((result) => (result.status === 'fulfilled' ? result.value.provides : []));
  };
  return mapConcurrently(all, helmConcurrency, async (loaded) => {
    const { id, needs, crds } = loaded.component;
    const result = rehearse(loaded, {
      skipIfCurrent: true,
      crds,
      earlier: () => providedBy(needs),
      onWarning: (warning) => onWarning(id, warning),
    });
    started.set(id, { needs, result });
    try {
      const { provides: _, ...rest } = await result;
      return { ...loaded.asWritten.release, ...rest };
    } catch (error) {
      return { ...loaded.asWritten.release, action: 'failed', error: BelayError.from(error) };
    }
  });
}
