import { BelayError, errorAt, mapConcurrently, type Problem } from '@belay/core';
import {
  describeRelease,
  OperationContext,
  preflight,
  withRotatedValues,
  type HelmCluster,
  type Preflight,
  type PreparedUpgrade,
  type ValueOverrides,
} from '@belay/helm-recovery';
import type { PlanComponent } from './component.ts';
import {
  helmConcurrency,
  inputError,
  isValid,
  loadComponents,
  problemsAmong,
  type LoadedComponent,
} from './load.ts';

export interface PrepareOptions {
  /** The folder that the plan's paths are relative to. */
  readonly folder: string;
  /** How many milliseconds to wait for an unreachable API server. */
  readonly deadline?: number | undefined;
  /** Stops the inspection. */
  readonly signal?: AbortSignal | undefined;
  readonly onProgress: (message: string) => void;
  readonly onWarning: (component: string, warning: string) => void;
}

/** A component whose inputs have been read and whose release has been inspected. Valid until its cluster is closed. */
export interface ReadyComponent extends LoadedComponent {
  /** The upgrade to run. It keeps the certificates that a rotation has put in the release. */
  readonly upgrade: PreparedUpgrade;
  /** The values in which that differs from `asWritten`. They hold private keys. */
  readonly rotatedValues: ValueOverrides;
  /** The state of the release before the plan runs. */
  readonly before: Preflight;
}

export interface PreparedPlan {
  /** Undefined when there is any problem. */
  readonly ready: readonly ReadyComponent[] | undefined;
  /** Each has its path in the plan. */
  readonly problems: readonly Problem[];
}

/** Reads every chart and values file and, if all are valid, inspects the releases. Writes nothing to the cluster. */
export async function preparePlan(
  cluster: HelmCluster,
  { components }: { readonly components: readonly PlanComponent[] },
  options: PrepareOptions,
): Promise<PreparedPlan> {
  const { loaded, problems } = await loadComponents(cluster, components, options);
  return loaded ? inspectComponents(cluster, loaded, options) : { ready: undefined, problems };
}

/** Looks at each component's release, and finds the charts that cannot render. Writes nothing to the cluster. */
export async function inspectComponents(
  cluster: HelmCluster,
  loaded: readonly LoadedComponent[],
  options: Omit<PrepareOptions, 'folder'>,
): Promise<PreparedPlan> {
  const ready = await mapConcurrently(loaded, helmConcurrency, (one) => inspect(cluster, one, options));
  return { ready: ready.every(isValid) ? ready : undefined, problems: problemsAmong(ready) };
}

async function inspect(
  cluster: HelmCluster,
  { component, asWritten }: LoadedComponent,
  options: Omit<PrepareOptions, 'folder'>,
): Promise<ReadyComponent | Problem[]> {
  const onWarning = (warning: string): void => options.onWarning(component.id, warning);
  asWritten.warnings.forEach(onWarning);
  const { deadline, signal, onProgress } = options;
  const waiting = { deadline, signal, onProgress, onWarning };
  try {
    const operation = new OperationContext(describeRelease(asWritten.release), waiting);
    const { kept, upgrade } = await operation.withDeadline(signal, async (calls) => {
      await cluster.untilReady(calls);
      return withRotatedValues(asWritten, { ...calls, retryForever: true });
    });
    const before = await preflight(upgrade, waiting);
    return { component, upgrade, asWritten, rotatedValues: kept, before };
  } catch (thrown) {
    if (BelayError.from(thrown).code !== 'InvalidValues') throw thrown;
    return [errorAt(['components', component.index], inputError(thrown).message)];
  }
}

/** The error for a release whose state only a person can resolve; undefined for any other. */
export function blockerOf({ upgrade, before: { blocker } }: ReadyComponent): BelayError | undefined {
  const object = describeRelease(upgrade.release);
  return blocker && new BelayError('ReleaseStuck', blocker.reason, { object, remedy: blocker.remedy });
}
