import { dirname, resolve } from 'node:path';
import type { Problem } from '@belay/core';
import type { HelmCluster } from '@belay/helm-recovery';
import { blockerOf, preparePlan, type PlanComponent, type ReadyComponent } from '@belay/plan-components';
import type { PkiPlan } from '../schema/schema.ts';
import { homesIn } from './snapshot.ts';

export interface ComponentOptions {
  /** Its folder is where paths start, and where the journal goes. */
  readonly planFile: string;
  readonly deadline?: number | undefined;
  readonly onProgress: (message: string) => void;
  readonly onWarning: (warning: string) => void;
  /** Gives the error to throw for components whose inputs are not sound. */
  readonly reject: (problems: readonly Problem[]) => Error;
}

/** These replace objects or pods, whether or not a certificate is in them. */
const disruptiveFlag = /^--(force|force-replace|recreate-pods)(=|$)/;

/** Those that hold any of the plan's certificates. */
export function componentsIn(plan: PkiPlan): string[] {
  return homesIn(plan).flatMap(({ certificate }) =>
    'component' in certificate ? certificate.component : [],
  );
}

/** With their charts and values read. Rejects if one of their releases needs a person. */
export async function readyComponents(
  cluster: HelmCluster,
  plan: PkiPlan,
  ids: readonly string[],
  options: ComponentOptions,
): Promise<readonly ReadyComponent[]> {
  const components = plan.components
    .filter(({ id }) => ids.includes(id))
    .map((component) => ({
      ...component,
      helmArgs: component.helmArgs?.filter((flag) => !disruptiveFlag.test(flag)),
    }));
  if (components.length === 0) return [];
  const { ready, problems } = await preparePlan(
    cluster,
    { ...plan, components },
    {
      ...options,
      folder: dirname(resolve(options.planFile)),
      onWarning: (component, warning) => options.onWarning(`${component}: ${warning}`),
    },
  );
  if (ready === undefined) throw options.reject(problems);
  for (const blocker of ready.map(blockerOf)) if (blocker) throw blocker;
  return ready;
}

/** For a component that is not as the plan has it. */
export function preparer(
  cluster: HelmCluster,
  plan: PkiPlan,
  options: ComponentOptions,
): (component: PlanComponent) => Promise<ReadyComponent | undefined> {
  return async (component) =>
    (await readyComponents(cluster, { ...plan, components: [component] }, [component.id], options))[0];
}
