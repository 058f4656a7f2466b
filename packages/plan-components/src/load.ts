// Reads the charts and values of a plan's components.
import { resolve } from 'node:path';
import {
  BelayError,
  errorAt,
  errorCodes,
  mapConcurrently,
  parseDuration,
  stringifyJson,
  type Problem,
} from '@belay/core';
import {
  checkInputs,
  prepareUpgrade,
  type GivenValues,
  type HelmCluster,
  type PreparedUpgrade,
} from '@belay/helm-recovery';
import { requestOf } from '@belay/runner/helm';
import type { PlanComponent, ValuesLayer } from './component.ts';
import { duplicateReleases } from './references.ts';
import type { SharedSources } from './shared-sources.ts';
import { ValuesCommands } from './values-commands.ts';

/** How many components are worked on at once. Each may start Helm, which takes a core and about 100 MB. */
export const helmConcurrency = 4;

export interface LoadOptions {
  /** The folder that the plan's paths are relative to. */
  readonly folder: string;
  /** Whether to leave it to a later Helm to find that a chart or its values do not parse. */
  readonly isUnchecked?: boolean | undefined;
  /** For a plan that is loaded more than once. */
  readonly shared?: SharedSources | undefined;
}

/** Valid until its cluster is closed. */
export interface LoadedComponent {
  readonly component: PlanComponent;
  /** The upgrade exactly as the plan has it. */
  readonly asWritten: PreparedUpgrade;
}

export interface LoadedComponents {
  /** Undefined when there is any problem. */
  readonly loaded: readonly LoadedComponent[] | undefined;
  /** Each has its path in the plan. */
  readonly problems: readonly Problem[];
}

/** Sends nothing to the cluster. */
export async function loadComponents(
  cluster: HelmCluster,
  components: readonly PlanComponent[],
  options: LoadOptions,
): Promise<LoadedComponents> {
  const problems = [...duplicateReleases(components, cluster.namespace), ...todosOf(components)];
  if (problems.length > 0) return { loaded: undefined, problems };
  await cluster.expectHelm();
  // This flag makes Helm write into the chart's folder, which components may share.
  const writes = components.some(({ helmArgs = [] }) =>
    helmArgs.some((flag) => flag.startsWith('--dependency-update')),
  );
  const commands = options.shared?.commands ?? new ValuesCommands(options.folder);
  const results = await mapConcurrently(components, writes ? 1 : helmConcurrency, (one) =>
    load(cluster, one, commands, options),
  );
  return { loaded: results.every(isValid) ? results : undefined, problems: problemsAmong(results) };
}

export function todosOf(components: readonly PlanComponent[]): Problem[] {
  return components.flatMap(({ index, todo = [] }) =>
    todo.map((text, position) =>
      errorAt(['components', index, 'todo', position], `${text} Then remove this item.`),
    ),
  );
}

export function isValid<T extends LoadedComponent>(result: T | Problem[]): result is T {
  return !Array.isArray(result);
}

export function problemsAmong(results: readonly (LoadedComponent | Problem[])[]): Problem[] {
  return results.flatMap((result) => (isValid(result) ? [] : result));
}

/** Continues after values that cannot be read, so that the other values and the chart are checked too. */
async function load(
  cluster: HelmCluster,
  component: PlanComponent,
  commands: ValuesCommands,
  { folder, isUnchecked, shared }: LoadOptions,
): Promise<LoadedComponent | Problem[]> {
  const problems: Problem[] = [];
  const inputs = new Map<ValuesLayer, string | GivenValues>();
  for (const layer of component.layers) {
    try {
      inputs.set(layer, await inputOf(layer, component, commands));
    } catch (thrown) {
      problems.push(errorAt(layer.path, inputError(thrown).message));
    }
  }
  const request = requestOf({ ...component, values: component.layers.length > 0 ? {} : undefined });
  for (;;) {
    try {
      const upgrade = await prepareUpgrade(cluster, {
        ...request,
        values: [],
        valuesFiles: [...inputs.values()],
        folder,
        shared: shared?.inputs,
      });
      if (!isUnchecked) await checkInputs(upgrade);
      return problems.length > 0 ? problems : { component, asWritten: upgrade };
    } catch (thrown) {
      const error = inputError(thrown);
      const culprit = [...inputs.keys()].find(
        (layer) => layer.kind === 'file' && isAbout(error, layer.file, folder),
      );
      const field = error.code === 'InvalidChart' ? ['chart'] : [];
      problems.push(errorAt(culprit?.path ?? ['components', component.index, ...field], error.message));
      if (culprit === undefined) return problems;
      inputs.delete(culprit);
    }
  }
}

async function inputOf(
  layer: ValuesLayer,
  { timeout = '5m' }: PlanComponent,
  commands: ValuesCommands,
): Promise<string | GivenValues> {
  if (layer.kind === 'file') return layer.file;
  if (layer.kind === 'command') return commands.valuesOf(layer.command, parseDuration(timeout));
  return { name: 'inline values', text: stringifyJson(layer.values) };
}

function isAbout({ code, object, reason }: BelayError, file: string, folder: string): boolean {
  const named = object === file || object === resolve(folder, file);
  return code !== 'InvalidChart' && (named || reason.includes(`failed to parse ${file}:`));
}

/** Rethrows any error that is not about the user's input. */
export function inputError(thrown: unknown): BelayError {
  if (thrown instanceof BelayError && errorCodes[thrown.code] === 'input') return thrown;
  throw thrown;
}
