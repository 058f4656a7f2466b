import { dirname, resolve } from 'node:path';
import type { Problem } from '@belay/core';
import type { HelmCluster } from '@belay/helm-recovery';
import { blockerOf, preparePlan, type PlanComponent, type ReadyComponent } from '@belay/plan-components';
import type { PkiPlan } from '../schema/schema.ts';
import { componentsAmong, type PemLocation } from './locations.ts';

export interface ComponentOptions {
  /** The plan's paths are relative to its folder, and the journal is kept there. */
  readonly planFile: string;
  readonly deadline?: number | undefined;
  readonly onProgress: (message: string) => void;
  readonly onWarning: (warning: string) => void;
  /** Gives the error to throw for components whose chart or values are invalid. */
  readonly reject: (problems: readonly Problem[]) => Error;
}

/** These flags replace objects or pods, whether or not they hold a certificate. */
const disruptiveFlag = /^--(force|force-replace|recreate-pods)(=|$)/;

/** The components that hold any of these locations, in the plan's order. */
export function componentsAt(plan: PkiPlan, locations: readonly PemLocation[]): PlanComponent[] {
  return plan.components.filter(({ id }) => componentsAmong(locations).includes(id));
}

/** Reads their charts and values. Rejects if a release is in a state that only a person can resolve. */
export async function prepareComponents(
  cluster: HelmCluster,
  given: readonly PlanComponent[],
  options: ComponentOptions,
): Promise<readonly ReadyComponent[]> {
  if (given.length === 0) return [];
  const components = given.map((component) => ({
    ...component,
    helmArgs: component.helmArgs?.filter((flag) => !disruptiveFlag.test(flag)),
  }));
  const folder = dirname(resolve(options.planFile));
  const onWarning = (component: string, warning: string): void =>
    options.onWarning(`${component}: ${warning}`);
  const { ready, problems } = await preparePlan(cluster, { components }, { ...options, folder, onWarning });
  if (ready === undefined) throw options.reject(problems);
  for (const blocker of ready.map(blockerOf)) if (blocker) throw blocker;
  return ready;
}
