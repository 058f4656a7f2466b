import { resolve } from 'node:path';
import { BelayError, errorAt, errorCodes, type Problem } from '@belay/core';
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
import { fewAtATime } from './few-at-a-time.ts';
import { duplicateReleases } from './references.ts';

export interface PrepareOptions {
  /** What the plan's paths start from. */
  readonly folder: string;
  /** Milliseconds to wait for an API server that is away. */
  readonly deadline?: number | undefined;
  readonly onProgress: (message: string) => void;
  readonly onWarning: (component: string, warning: string) => void;
}

/** A component with its inputs read and its release looked at. It lasts until its cluster is closed. */
export interface ReadyComponent {
  readonly component: PlanComponent;
  /** With the certificates that a rotation has put in the release. */
  readonly upgrade: PreparedUpgrade;
  /** As the plan alone has it. */
  readonly written: PreparedUpgrade;
  /** The values in which those two differ. They hold private keys. */
  readonly kept: ValueOverrides;
  readonly before: Preflight;
}

export interface Preparation {
  /** Undefined when there is any problem. */
  readonly ready: readonly ReadyComponent[] | undefined;
  /** At their places in the plan. */
  readonly problems: readonly Problem[];
}

type Loaded = Pick<ReadyComponent, 'component' | 'written'>;

/** Reads every input, and only if all are sound looks at the cluster. Writes nothing there. */
export async function preparePlan(
  cluster: HelmCluster,
  { components }: { readonly components: readonly PlanComponent[] },
  options: PrepareOptions,
): Promise<Preparation> {
  const duplicates = duplicateReleases(components, cluster.namespace);
  if (duplicates.length > 0) return { ready: undefined, problems: duplicates };
  await cluster.expectHelm();
  // This flag makes Helm write into the chart's folder, which components may share.
  const writes = components.some(({ helmArgs = [] }) =>
    helmArgs.some((flag) => flag.startsWith('--dependency-update')),
  );
  const loaded = sift(
    await fewAtATime(
      components,
      (component) => load(cluster, component, options.folder),
      writes ? 1 : undefined,
    ),
  );
  if (loaded.problems.length > 0) return { ready: undefined, problems: loaded.problems };
  const { sound, problems } = sift(await fewAtATime(loaded.sound, (item) => inspect(cluster, item, options)));
  return { ready: problems.length > 0 ? undefined : sound, problems };
}

function sift<T extends Loaded>(results: readonly (T | Problem[])[]): { sound: T[]; problems: Problem[] } {
  return {
    sound: results.flatMap((result) => (Array.isArray(result) ? [] : [result])),
    problems: results.flatMap((result) => (Array.isArray(result) ? result : [])),
  };
}

/** Goes on past a values file that cannot be read, so that the others and the chart are checked too. */
async function load(
  cluster: HelmCluster,
  component: PlanComponent,
  folder: string,
): Promise<Loaded | Problem[]> {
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
      return problems.length > 0 ? problems : { component, written: upgrade };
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
  { component, written }: Loaded,
  options: PrepareOptions,
): Promise<ReadyComponent | Problem[]> {
  const { deadline, onProgress } = options;
  const onWarning = (warning: string): void => options.onWarning(component.id, warning);
  written.warnings.forEach(onWarning);
  try {
    const { kept, upgrade } = await new OperationContext(describeRelease(written.release), deadline, {
      onProgress,
      onWarning,
    }).withDeadline(undefined, async (calls) => {
      await cluster.untilReady(calls);
      return withRotatedValues(written, { ...calls, patient: true });
    });
    const before = await preflight(upgrade, { deadline, onProgress, onWarning });
    return { component, upgrade, written, kept, before };
  } catch (thrown) {
    if (BelayError.from(thrown).code !== 'InvalidValues') throw thrown;
    return [errorAt(['components', component.index], inputError(thrown).message)];
  }
}

/** Anything that is not the user's to mend is thrown on. */
function inputError(thrown: unknown): BelayError {
  if (thrown instanceof BelayError && errorCodes[thrown.code] === 'input') return thrown;
  throw thrown;
}

/** The error for a release whose state only a person can resolve; undefined for any other. */
export function blockerOf({ upgrade, before: { blocker } }: ReadyComponent): BelayError | undefined {
  const object = describeRelease(upgrade.release);
  return blocker && new BelayError('ReleaseStuck', blocker.reason, { object, remedy: blocker.remedy });
}
