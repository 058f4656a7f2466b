import { writeFileSync } from 'node:fs';
import { BelayError, defectStackOf, messageOf } from '@belay/core';
import { interruptedExitCode, isFinal, terminationMessage, type TaskReport } from '@belay/pods';
import { execute } from './execute.ts';
import { log } from './log.ts';

/** Argo's executor exits with this, whatever went wrong. */
const failedExitCode = 64;

const commands = {
  execute,
  stage: async (env, signal) => (await import('./stage.ts')).stage(env, signal),
} satisfies Record<string, typeof execute>;

/** Runs a step or stages its artifacts, writes the container's termination message, and returns the exit code. */
export async function runCommand(
  name: keyof typeof commands,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
  terminationMessagePath: string,
): Promise<number> {
  const report = await commands[name](env, signal).catch((error: unknown): TaskReport => ({
    phase: signal.aborted ? 'Pending' : 'Error',
    message: BelayError.from(error).message,
    stack: defectStackOf(error),
  }));
  if (report.stack !== undefined) log(report.stack);
  log(isFinal(report) ? [report.phase, report.message].filter(Boolean).join(': ') : 'interrupted');
  // The controller parses the termination message of `main`, but shows that of an init container as it is.
  const message = name === 'stage' ? (report.message ?? '') : terminationMessage(report);
  try {
    // The kubelet creates this file. Outside a pod it is missing, and is not created here.
    writeFileSync(terminationMessagePath, message, { flag: 'r+' });
  } catch (error) {
    log(`no termination message was left: ${messageOf(error)}`);
  }
  if (!isFinal(report)) return interruptedExitCode;
  return report.phase === 'Succeeded' ? 0 : failedExitCode;
}
