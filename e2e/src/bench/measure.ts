import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { formatDuration } from '@belay/core';
import type { Sandbox } from '@belay/sandbox';

export interface Bench {
  readonly sandbox: Sandbox;
  readonly kubectl: string;
  /** For files; removed afterwards. */
  readonly folder: string;
}

export type Benchmark = (bench: Bench) => AsyncGenerator<Comparison>;

export interface Timing {
  readonly label: string;
  readonly milliseconds: number;
}

/** The ratio of `first` to `second`, and the bound that it should keep. */
export interface Comparison {
  readonly title: string;
  readonly first: Timing;
  readonly second: Timing;
  readonly target: { readonly atLeast: number } | { readonly atMost: number };
}

export function meetsTarget({ first, second, target }: Comparison): boolean {
  const ratio = first.milliseconds / second.milliseconds;
  return 'atLeast' in target ? ratio >= target.atLeast : ratio <= target.atMost;
}

export function describe(comparison: Comparison): string {
  const { title, first, second, target } = comparison;
  const times = [first, second].map(({ label, milliseconds }) => `${label} ${formatDuration(milliseconds)}`);
  const ratio = (first.milliseconds / second.milliseconds).toFixed(1);
  const bound = 'atLeast' in target ? `at least ${target.atLeast}` : `at most ${target.atMost}`;
  return `${title}: ${times.join(' / ')} = ${ratio} (${bound}: ${meetsTarget(comparison) ? 'met' : 'MISSED'})`;
}

/** Times each piece of work in turn, `rounds` times over, and gives each one's median. */
export async function medians(
  rounds: number,
  ...works: readonly (() => Promise<unknown>)[]
): Promise<number[]> {
  const times = works.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, work] of works.entries()) {
      const startedAt = performance.now();
      await work();
      times[index]?.push(performance.now() - startedAt);
    }
  }
  return times.map((series) => series.toSorted((a, b) => a - b)[Math.floor(rounds / 2)] ?? NaN);
}

/** Runs a whole process against the sandbox, and rejects unless it exits 0. */
export async function exec(
  { sandbox, folder }: Bench,
  program: string,
  args: readonly string[],
): Promise<string> {
  const env = { ...process.env, KUBECONFIG: sandbox.kubeconfig, KUBECACHEDIR: folder };
  return (await promisify(execFile)(program, args, { env, maxBuffer: 2 ** 28 })).stdout;
}

export function belay(bench: Bench, args: readonly string[]): Promise<string> {
  return exec(bench, process.execPath, [
    fileURLToPath(import.meta.resolve('@belay/cli/bin/belay.js')),
    ...args,
  ]);
}
