// The command that a cluster must pass before the next wave starts.
import { access, constants, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { BelayError, errorAt, stringifyJson, type Problem } from '@belay/core';
import { scratchFolder } from '@belay/helm-recovery';
import { contextOverlay } from '@belay/kube';
import { runCommand } from '@belay/plan-components';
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
  const result = await runCommand(command, { cwd: folder, env, timeout, signal });
  signal?.throwIfAborted();
  if (!('failure' in result)) return undefined;
  // Its arguments may hold a token.
  return new BelayError('HookFailed', `the check ${command[0]} failed: ${redact(result.failure)}`, {
    remedy: `Mend the cause in ${context}, and run the same command again.`,
  });
}
