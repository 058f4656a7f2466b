import { resolve } from 'node:path';
import { BelayError, errorAt, errorCodes, mapConcurrently, type Problem } from '@belay/core';
import {
  checkInputs,
  describeRelease,
  OperationContext,
  preflight,
  prepareUpgrade,
  withRotatedValues,
  type HelmCluster,
  type Preflight,
  type PreparedUpgrade,
  type ValueOverrides,
} from '@belay/helm-recovery';
import { requestOf } from '@belay/runner/helm';
import type { PlanComponent } from './component.ts';
import { duplicateReleases } from './references.ts';

/** How many components are worked on at once. Each may start Helm, which takes a core and about 100 MB. */
export const helmConcurrency = 4;

export interface PrepareOptions {
  /** The folder that the plan's paths are relative to. */
  readonly folder: string;
  /** How many milliseconds to wait for an unreachable API server. */
  readonly deadline?: number | undefined;
  readonly onProgress: (message: string) => void;
  readonly onWarning: (component: string, warning: string) => void;
}

/** A component whose inputs have been read and whose release has been inspected. Valid until its cluster is closed. */
export interface ReadyComponent {
  readonly component: PlanComponent;
  /** The upgrade to run. It keeps the certificates that a rotation has put in the release. */
  readonly upgrade: PreparedUpgrade;
  /** The upgrade exactly as the plan has it. */
  readonly asWritten: PreparedUpgrade;
  /** The values in which those two differ. They hold private keys. */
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

type LoadedComponent = Pick<ReadyComponent, 'component' | 'asWritten'>;

/** Reads every chart and values file and, if all are valid, inspects the releases. Writes nothing to the cluster. */
export async function preparePlan(
  cluster: HelmCluster,
  { components }: { readonly components: readonly PlanComponent[] },
  options: PrepareOptions,
): Promise<PreparedPlan> {
  const duplicates = duplicateReleases(components, cluster.namespace);
  if (duplicates.length > 0) return rejected([duplicates]);
  await cluster.expectHelm();
  // This flag makes Helm write into the chart's folder, which components may share.
  const writes = components.some(({ helmArgs = [] }) =>
    helmArgs.some((flag) => flag.startsWith('--dependency-update')),
  );
  const concurrency = writes ? 1 : helmConcurrency;
  const loaded = await mapConcurrently(components, concurrency, (one) => load(cluster, one, options.folder));
  if (!loaded.every(isValid)) return rejected(loaded);
  const ready = await mapConcurrently(loaded, helmConcurrency, (one) => inspect(cluster, one, options));
  return ready.every(isValid) ? { ready, problems: [] } : rejected(ready);
}

function isValid<T extends LoadedComponent>(result: T | Problem[]): result is T {
  return !Array.isArray(result);
}

function rejected(results: readonly (LoadedComponent | Problem[])[]): PreparedPlan {
  return { ready: undefined, problems: results.flatMap((result) => (isValid(result) ? [] : result)) };
}

/** Continues after a values file that cannot be read, so that the other files and the chart are checked too. */
async function load(
  cluster: HelmCluster,
  component: PlanComponent,
  folder: string,
): Promise<LoadedComponent | Problem[]> {
  const files = component.valuesFiles ?? [];
  const problems: Problem[] = [];
  for (let next = 0; ;) {
    try {
      const upgrade = await prepareUpgrade(cluster, {
        ...requestOf(component),
        valuesFiles: files.slice(next),
        folder,
      });
      await checkInputs(upgrade);
      return problems.length > 0 ? problems : { component, asWritten: upgrade };
    } catch (thrown) {
      const error = inputError(thrown);
      const culprit = files.findIndex((file, index) => index >= next && isAbout(error, file, folder));
      const field = culprit >= 0 ? ['valuesFiles', culprit] : error.code === 'InvalidChart' ? ['chart'] : [];
      problems.push(errorAt(['components', component.index, ...field], error.message));
      if (culprit < 0) return problems;
      next = culprit + 1;
    }
  }
}

function isAbout({ code, object, reason }: BelayError, file: string, folder: string): boolean {
  const named = object === file || object === resolve(folder, file);
  return code !== 'InvalidChart' && (named || reason.includes(`failed to parse ${file}:`));
}

async function inspect(
  cluster: HelmCluster,
  { component, asWritten }: LoadedComponent,
  options: PrepareOptions,
): Promise<ReadyComponent | Problem[]> {
  const onWarning = (warning: string): void => options.onWarning(component.id, warning);
  asWritten.warnings.forEach(onWarning);
  const waiting = { deadline: options.deadline, onProgress: options.onProgress, onWarning };
  try {
    const operation = new OperationContext(describeRelease(asWritten.release), waiting);
    const { kept, upgrade } = await operation.withDeadline(undefined, async (calls) => {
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

/** Rethrows any error that is not about the user's input. */
function inputError(thrown: unknown): BelayError {
  if (thrown instanceof BelayError && errorCodes[thrown.code] === 'input') return thrown;
  throw thrown;
}

/** The error for a release whose state only a person can resolve; undefined for any other. */
export function blockerOf({ upgrade, before: { blocker } }: ReadyComponent): BelayError | undefined {
  const object = describeRelease(upgrade.release);
  return blocker && new BelayError('ReleaseStuck', blocker.reason, { object, remedy: blocker.remedy });
}
