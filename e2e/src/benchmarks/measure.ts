import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import {
  outputOf,
  startCommand,
  type CommandLine,
  type Environment,
  type Running,
} from '../harness/command.ts';
import { helmEnvironment, type HelmMajor } from '../harness/helm.ts';
import { launcher } from '../harness/paths.ts';
import type { ScratchCluster } from '../harness/scratch-cluster.ts';
import type { Result } from './results.ts';

export interface BenchmarkContext extends ScratchCluster {
  readonly kubectl: string;
  /** More variables for the programs that are measured. */
  readonly env?: Environment | undefined;
}

export type Benchmark = (context: BenchmarkContext) => AsyncGenerator<Result>;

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

/** Starts a program with the sandbox's kubeconfig. */
function start({ sandbox, folder, env }: BenchmarkContext, command: CommandLine): Running {
  return startCommand(command, { env: { KUBECACHEDIR: folder, ...env, KUBECONFIG: sandbox.kubeconfig } });
}

/** The program's output. Rejects unless it exits 0. */
export function exec(context: BenchmarkContext, program: string, args: readonly string[]): Promise<string> {
  return outputOf(start(context, [program, ...args]));
}

export function startBelay(context: BenchmarkContext, args: readonly string[]): Running {
  return start(context, [process.execPath, launcher, ...args]);
}

export function belay(context: BenchmarkContext, args: readonly string[]): Promise<string> {
  return outputOf(startBelay(context, args));
}

export async function withHelm(context: BenchmarkContext, major: HelmMajor): Promise<BenchmarkContext> {
  return { ...context, env: await helmEnvironment(major, context.folder) };
}

/** What `helm create` writes: a Deployment, a Service and a ServiceAccount, with the usual helpers and values. */
export async function starterChart(context: BenchmarkContext): Promise<string> {
  const chart = join(await mkdtemp(join(context.folder, 'chart-')), 'starter');
  await exec(context, 'helm', ['create', chart]);
  return chart;
}
