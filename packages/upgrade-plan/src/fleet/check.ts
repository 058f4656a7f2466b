// The command that a cluster must pass before the next wave starts.
import { access, constants, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { BelayError, errorAt, formatDuration, setAlarm, stringifyJson, type Problem } from '@belay/core';
import { scratchFolder, type ProgramExit } from '@belay/helm-recovery';
import { contextOverlay } from '@belay/kube';
import { lastLinesOf } from '@belay/plan-components';
import type { Wave } from './fleet.ts';
import type { FleetMember } from './member.ts';

/** Finds a check that could not start, which would otherwise show only after its wave has changed. */
export async function missingPrograms(waves: Iterable<Wave>, folder: string): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const { index, check } of waves) {
    const program = check?.command[0];
    if (program === undefined || (await isExecutable(program, folder))) continue;
    const message = `there is no executable '${program}'. No shell reads the command: each word is one item of the list.`;
    problems.push(errorAt(['waves', index, 'check', 'command', 0], message));
  }
  return problems;
}

async function isExecutable(program: string, folder: string): Promise<boolean> {
  const places = program.includes('/') ? ['.'] : (process.env.PATH ?? '').split(delimiter);
  const tries = places.map((place) => access(resolve(folder, place, program), constants.X_OK));
  return program !== '' && (await Promise.allSettled(tries)).some(({ status }) => status === 'fulfilled');
}

interface CheckOptions {
  readonly folder: string;
  readonly signal: AbortSignal | undefined;
  /** For what the check prints, which may quote the releases' values. */
  readonly redact: (text: string) => string;
}

/** Runs the check of the member's wave. Resolves to the error if it fails, and rejects if it is interrupted. */
export async function runCheck(
  { context, wave, cluster }: FleetMember,
  { command, timeout }: NonNullable<Wave['check']>,
  { folder, signal, redact }: CheckOptions,
): Promise<BelayError | undefined> {
  await using copy = cluster.withAccess(cluster.access);
  // The first kubeconfig that names a current context wins, so a plain kubectl cannot check another cluster.
  const first = join(await scratchFolder(copy), 'kubeconfig');
  const usual =
    cluster.connectionFlags.kubeconfig ?? (process.env.KUBECONFIG || join(homedir(), '.kube/config'));
  const files = usual.split(delimiter).flatMap((file) => (file ? resolve(file) : []));
  await writeFile(first, stringifyJson(await contextOverlay(files, context, cluster.namespace)));
  const env = {
    ...process.env,
    KUBECONFIG: [first, ...files].join(delimiter),
    HELM_KUBECONTEXT: context,
    HELM_NAMESPACE: cluster.namespace,
    BELAY_CONTEXT: context,
    BELAY_NAMESPACE: cluster.namespace,
    BELAY_WAVE: wave.name,
  };
  const late = new AbortController();
  const cancel = setAlarm(Date.now() + timeout, () => late.abort());
  const stop = AbortSignal.any([late.signal, signal ?? late.signal]);
  const exit = await copy.runWatched(command, { cwd: folder, env, signal: stop }).finally(cancel);
  signal?.throwIfAborted();
  const failure = failureOf(exit, late.signal.aborted ? timeout : undefined, redact);
  if (failure === undefined) return undefined;
  // Its arguments may hold a token.
  return new BelayError('HookFailed', `the check ${command[0]} failed: ${failure}`, {
    remedy: `Fix the cause in ${context}, and run the same command again.`,
  });
}

/** Why a check has failed, if it has. `exceeded` is its timeout, if that stopped it. */
export function failureOf(
  { status, killedBy, startError, stdout, stderr }: ProgramExit,
  exceeded: number | undefined,
  redact: CheckOptions['redact'],
): string | undefined {
  if (startError) return `it did not start (${startError})`;
  if (status === 0 && exceeded === undefined) return undefined;
  const ending =
    exceeded === undefined
      ? `it ended with ${status === null ? (killedBy ?? 'a signal') : `status ${status}`}`
      : `it took more than ${formatDuration(exceeded)}`;
  // Values are hidden first, since a part of one would not be recognised.
  const said = Object.entries({ stdout, stderr }).flatMap(([stream, text]) => {
    const lines = lastLinesOf(redact(text));
    return lines ? `${stream}: ${lines}` : [];
  });
  return [ending, ...said].join('; ');
}
