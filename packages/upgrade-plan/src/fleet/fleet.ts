// Reads the clusters and the waves of a plan. Pure.
import {
  didYouMean,
  errorAt,
  listAt,
  parseDuration,
  problemsOf,
  valueAt,
  type FieldPath,
  type Json,
  type Problem,
} from '@belay/core';
import type { Environment } from '../environments.ts';
import type { WrittenCluster, WrittenPlan, WrittenWave } from '../schema.ts';
import { readOverrides, withOverrides, type Overrides, type PlanSoFar } from '../settings.ts';

/** Times are in milliseconds. */
export interface Wave {
  readonly name: string;
  /** Its index in the file's `waves`. */
  readonly index: number;
  /** How many of its clusters are upgraded at once. */
  readonly maxParallel: number;
  /** From when a cluster is ready until its check, and until the next wave. */
  readonly pause: number;
  readonly check?: { readonly command: readonly string[]; readonly timeout: number } | undefined;
}

export interface FleetCluster {
  /** Its kubeconfig context, which is also its name in messages. */
  readonly context: string;
  /** Its index in the file's `clusters`. */
  readonly index: number;
  readonly wave: Wave;
  readonly environment: Environment | undefined;
  /** For the components that name none: its own, or else its environment's. */
  readonly namespace: string | undefined;
  readonly settings: Overrides;
}

/** YAML reads a field with nothing after it as null. Taken for absent, these would drop a safeguard or change the target. */
export function emptyFleetFields(document: Json): Problem[] {
  const inEach = (list: string, ...fields: FieldPath[]): FieldPath[] =>
    listAt(document, list).flatMap((_, index) => fields.map((field) => [list, index, ...field]));
  return [
    ['clusters'],
    ['waves'],
    ['maxParallel'],
    ...inEach('clusters', ['environment'], ['namespace']),
    ...inEach('waves', ['maxParallel'], ['pause'], ['check'], ['check', 'timeout']),
  ]
    .filter((path) => valueAt(document, ...path) === null)
    .map((path) => errorAt(path, 'is empty. Give it a value, or remove it.'));
}

export function readFleet(
  written: WrittenPlan,
  environments: readonly Environment[],
  plan: PlanSoFar,
): { clusters: FleetCluster[]; problems: Problem[] } {
  const { clusters: entries, maxParallel = 1 } = written;
  if (entries === undefined) {
    const unused = (['waves', 'maxParallel'] as const).filter((field) => written[field] !== undefined);
    const message = "has no meaning without 'clusters'. Add them, or remove it.";
    return { clusters: [], problems: unused.map((field) => errorAt([field], message)) };
  }
  const problems = [...repeated(entries, 'clusters', 'context'), ...checkWaves(written.waves ?? [], entries)];
  if (written.controlPlaneNodes?.length)
    problems.push(errorAt(['controlPlaneNodes'], 'these are of one cluster. Give them a plan of their own.'));

  const waves = (written.waves ?? [{ name: 'default' }]).map((wave, index) =>
    readWave({ maxParallel, ...wave }, index, problems),
  );
  const clusters = entries.flatMap((entry, index) => {
    const { context } = entry;
    const at = ['clusters', index];
    const environment = environmentOf(entry, at, environments, problems);
    const components = withOverrides(plan.components, environment?.settings);
    const own = readOverrides(entry.components ?? {}, [...at, 'components'], { ...plan, components });
    problems.push(...own.problems);
    const wave = waves.find(({ name }) => name === (entry.wave ?? (written.waves ? undefined : 'default')));
    if (wave === undefined) problems.push(unknown(at, 'wave', entry.wave, written.waves ?? []));
    const namespace = entry.namespace ?? environment?.namespace;
    return wave ? { context, index, wave, environment, namespace, settings: own.settings } : [];
  });
  return { clusters: clusters.toSorted((a, b) => a.wave.index - b.wave.index), problems };
}

function readWave(
  { name, maxParallel, pause = '0s', check }: WrittenWave & { maxParallel: number | undefined },
  index: number,
  problems: Problem[],
): Wave {
  const duration = (text: string, ...field: FieldPath): number => {
    const found = problemsOf(['waves', index, ...field], () => parseDuration(text));
    problems.push(...found);
    return found.length > 0 ? Number.NaN : parseDuration(text);
  };
  const timeout = duration(check?.timeout ?? '5m', 'check', 'timeout');
  if (timeout === 0) problems.push(errorAt(['waves', index, 'check', 'timeout'], 'must be longer than 0s'));
  return {
    name,
    index,
    maxParallel: maxParallel ?? 1,
    pause: duration(pause, 'pause'),
    check: check && { command: check.command, timeout },
  };
}

function checkWaves(waves: readonly WrittenWave[], clusters: readonly WrittenCluster[]): Problem[] {
  const problems = repeated(waves, 'waves', 'name');
  const used = new Set(clusters.map(({ wave }) => wave));
  for (const [index, { name, pause, check }] of waves.entries()) {
    if (!used.has(name))
      problems.push(
        errorAt(['waves', index], `no cluster has 'wave: ${name}'. Add one, or remove the wave.`),
      );
    if (index === waves.length - 1 && pause !== undefined && check === undefined) {
      const message = 'a pause comes after its wave, and no wave or check follows this one. Move it up.';
      problems.push(errorAt(['waves', index, 'pause'], message));
    }
  }
  return problems;
}

function environmentOf(
  { context, environment: name }: WrittenCluster,
  at: FieldPath,
  all: readonly Environment[],
  problems: Problem[],
): Environment | undefined {
  const found = all.find((environment) => environment.name === (name ?? 'default'));
  if (found === undefined && (name !== undefined || all.length > 0))
    problems.push(unknown(at, 'environment', name, all));
  if (found?.context !== undefined && found.context !== context) {
    const message = `the environment ${found.name} is for the context ${found.context} alone. Remove its 'context', or name another environment.`;
    problems.push(errorAt([...at, 'context'], message));
  }
  return found;
}

function unknown(
  at: FieldPath,
  field: 'wave' | 'environment',
  name: string | undefined,
  all: readonly { readonly name: string }[],
): Problem {
  const names = all.map((each) => each.name);
  const choices = `The plan has: ${names.join(', ') || 'none'}.`;
  return name === undefined
    ? errorAt(at, `this cluster needs its '${field}'. ${choices}`)
    : errorAt([...at, field], `there is no ${field} '${name}'. ${didYouMean(name, names) ?? choices}`);
}

function repeated<Field extends string>(
  items: readonly Readonly<Record<Field, string>>[],
  section: string,
  field: Field,
): Problem[] {
  const firstOf = new Map<string, number>();
  return items.flatMap(({ [field]: value }, index) => {
    const first = firstOf.get(value);
    if (first === undefined) firstOf.set(value, index);
    const message = `'${value}' is also the ${field} of ${section}[${first}]. Merge the two.`;
    return first === undefined ? [] : errorAt([section, index, field], message);
  });
}
