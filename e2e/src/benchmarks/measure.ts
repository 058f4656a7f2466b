import { fileURLToPath } from 'node:url';
import { formatDuration } from '@belay/core';
import type { Sandbox } from '@belay/sandbox';
import {
  outputOf,
  startCommand,
  type CommandLine,
  type Environment,
  type Running,
} from '../harness/command.ts';
import { helmEnvironment, type HelmMajor } from '../harness/helm.ts';

export interface Bench {
  readonly sandbox: Sandbox;
  readonly kubectl: string;
  /** For files; removed afterwards. */
  readonly folder: string;
  /** More variables for the programs that are measured. */
  readonly env?: Environment | undefined;
}

export type Benchmark = (bench: Bench) => AsyncGenerator<Result>;
export type Result = Comparison | Count;

export interface Timing {
  readonly label: string;
  readonly milliseconds: number;
}

type Bound = { readonly atLeast: number } | { readonly atMost: number };

/** A bound on the ratio of two times, or on the milliseconds by which the first exceeds the second. */
export type Target = Bound | { readonly atMostLonger: number };

export interface Comparison {
  readonly title: string;
  readonly first: Timing;
  readonly second: Timing;
  readonly target: Target;
}

/** For what is counted rather than timed. */
export interface Count {
  readonly title: string;
  readonly count: number;
  readonly target: Bound;
}

export function ratio(title: string, [first, second]: readonly [number, number], target: Bound): Count {
  return { title: `${title}, ${first.toFixed(0)} / ${second.toFixed(0)}`, count: first / second, target };
}

function isWithin(value: number, bound: Bound): boolean {
  return 'atLeast' in bound ? value >= bound.atLeast : value <= bound.atMost;
}

function inWords(bound: Bound): string {
  return 'atLeast' in bound ? `at least ${bound.atLeast}` : `at most ${bound.atMost}`;
}

export function meetsTarget(result: Result): boolean {
  if ('count' in result) return isWithin(result.count, result.target);
  const { first, second, target } = result;
  if ('atMostLonger' in target) return first.milliseconds - second.milliseconds <= target.atMostLonger;
  return isWithin(first.milliseconds / second.milliseconds, target);
}

export function describe(comparison: Result): string {
  const verdict = meetsTarget(comparison) ? 'met' : 'MISSED';
  if ('count' in comparison)
    return `${comparison.title}: ${comparison.count.toFixed(2)} (${inWords(comparison.target)}: ${verdict})`;
  const { title, first, second, target } = comparison;
  const times = [first, second].map(({ label, milliseconds }) => `${label} ${formatDuration(milliseconds)}`);
  if ('atMostLonger' in target) {
    const seconds = ((first.milliseconds - second.milliseconds) / 1000).toFixed(2);
    return `${title}: ${times.join(' - ')} = ${seconds}s (at most ${target.atMostLonger / 1000}s: ${verdict})`;
  }
  const quotient = first.milliseconds / second.milliseconds;
  return `${title}: ${times.join(' / ')} = ${quotient.toFixed(quotient < 2 ? 2 : 1)} (${inWords(target)}: ${verdict})`;
}

export async function timeOf(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** Times each piece of work in turn, `rounds` times over, and gives each one's median. */
export async function medians(
  rounds: number,
  ...works: readonly (() => Promise<unknown>)[]
): Promise<number[]> {
  const times = works.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, work] of works.entries()) times[index]?.push(await timeOf(work));
  }
  return times.map(medianOf);
}

export function medianOf(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}

/** Starts a whole process against the sandbox. */
function start({ sandbox, folder, env }: Bench, command: CommandLine): Running {
  return startCommand(command, { env: { KUBECACHEDIR: folder, ...env, KUBECONFIG: sandbox.kubeconfig } });
}

/** Its output. Rejects unless it exits 0. */
export function exec(bench: Bench, program: string, args: readonly string[]): Promise<string> {
  return outputOf(start(bench, [program, ...args]));
}

export function startBelay(bench: Bench, args: readonly string[]): Running {
  return start(bench, [
    process.execPath,
    fileURLToPath(import.meta.resolve('@belay/cli/bin/belay.js')),
    ...args,
  ]);
}

export function belay(bench: Bench, args: readonly string[]): Promise<string> {
  return outputOf(startBelay(bench, args));
}

export async function withHelm(bench: Bench, major: HelmMajor): Promise<Bench> {
  return { ...bench, env: await helmEnvironment(major, bench.folder) };
}
