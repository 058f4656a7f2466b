import { writeFileSync } from 'node:fs';
import { BelayError, defectStackOf, messageOf } from '@belay/core';
import { interruptedExitCode, type ExecutorCommand } from '@belay/pods';
import { failedExitCode, type Command, type Exit } from './exit.ts';
import { log } from './log.ts';

/** Each is loaded alone, since a step waits for the start of most of them. */
const commands: Readonly<Record<ExecutorCommand, () => Promise<Command>>> = {
  execute: async () => (await import('./execute.ts')).execute,
  stage: async () => (await import('./stage.ts')).stage,
  wait: async () => (await import('./companion/wait.ts')).wait,
  delete: async () => (await import('./delete.ts')).deleteArtifacts,
};

export function isCommand(name: string): name is ExecutorCommand {
  return Object.hasOwn(commands, name);
}

/** Runs a command, writes the container's termination message, and returns the exit code. */
export async function runCommand(
  name: ExecutorCommand,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
  terminationMessagePath: string,
): Promise<number> {
  const { code, message } = await (
    await commands[name]()
  )(env, signal).catch((error: unknown): Exit => {
    const [stack, { message: reason }] = [defectStackOf(error), BelayError.from(error)];
    if (stack !== undefined) log(stack);
    log(reason);
    return { code: signal.aborted ? interruptedExitCode : failedExitCode, message: reason };
  });
  try {
    // The kubelet creates this file. Outside a pod it is missing, and is not created here.
    writeFileSync(terminationMessagePath, message, { flag: 'r+' });
  } catch (error) {
    log(`no termination message was left: ${messageOf(error)}`);
  }
  return code;
}
