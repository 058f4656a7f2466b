// One cluster of a fleet, and how its components are read and inspected.
import type { Problem } from '@belay/core';
import type { HelmCluster } from '@belay/helm-recovery';
import {
  inspectComponents,
  type LoadedComponent,
  type PlanComponent,
  type ReadyComponent,
} from '@belay/plan-components';
import type { PlanRunOptions } from '../run.ts';
import type { Wave } from './fleet.ts';
import { unlessAway } from './reachability.ts';

export interface FleetMember {
  readonly context: string;
  readonly wave: Wave;
  /** Helm runs only in short-lived copies of it, so that a cluster which waits for its turn costs no process. */
  readonly cluster: HelmCluster;
  /** As this cluster has them. */
  readonly components: readonly PlanComponent[];
}

export interface FleetOptions {
  /** The plan's absolute path. */
  readonly planFile: string;
  /** For each component by itself. A cluster that is away is awaited for `deadline` too. */
  readonly policy: PlanRunOptions['policy'];
  /** `subject` is a wave, a context, or `CONTEXT/COMPONENT`. */
  readonly onProgress: (subject: string, message: string) => void;
  readonly onWarning: (subject: string, warning: string) => void;
  /** Called once for each cluster, when its releases have first been looked at. */
  readonly onInspected: (context: string, ready: readonly ReadyComponent[]) => void;
}

/** Rejects with `Unreachable` if the cluster goes away meanwhile. */
export function inspectMember(
  { context }: FleetMember,
  copy: HelmCluster,
  loaded: readonly LoadedComponent[],
  {
    policy,
    onProgress,
    onWarning,
    signal: given,
  }: FleetOptions & { readonly signal?: AbortSignal | undefined },
): Promise<{ ready: readonly ReadyComponent[] | undefined; problems: readonly Problem[] }> {
  return unlessAway(copy, { until: 'ready', signal: given }, (signal) =>
    inspectComponents(copy, loaded, {
      signal,
      deadline: policy.deadline,
      onProgress: (message) => onProgress(context, message),
      onWarning: (component, warning) => onWarning(`${context}/${component}`, warning),
    }),
  );
}
