import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { access, constants } from 'node:fs/promises';
import { delimiter, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { BelayError, messageOf } from '@belay/core';
import { refusal } from '../errors.ts';
import type { PlanScope } from '../inventory/snapshot.ts';

/** Refuses a command whose program cannot be found or run. `name` is such as `issue hook`. */
export async function checkCommand(
  { folder }: PlanScope,
  [program = '']: readonly string[],
  name: string,
): Promise<void> {
  const searched = program.includes('/') ? [''] : (process.env.PATH ?? '').split(delimiter);
  await Promise.any(searched.map((path) => access(resolve(folder, path, program), constants.X_OK))).catch(
    () => {
      const remedy =
        'Write its path from the plan, as ./name, and make it executable. No shell reads the command.';
      throw refusal(`the ${name}`, `there is no program '${program}' that can be run`, remedy);
    },
  );
}

/** Runs it in the plan's folder, and shows its output as progress, with private keys redacted. */
export async function runCommand(
  { session, folder }: PlanScope,
  [program = '', ...args]: readonly string[],
  name: string,
  variables: Readonly<Record<string, string>>,
): Promise<void> {
  const { signal } = session;
  const env = { ...process.env, ...variables };
  const child = spawn(program, args, { cwd: folder, env, signal, stdio: ['ignore', 'pipe', 'pipe'] });
  for (const input of [child.stdout, child.stderr]) {
    const redact = keyRedactor();
    createInterface({ input }).on('line', (line) => session.progress(`${name}: ${redact(line)}`));
  }
  const failure = await once(child, 'close').then(
    () =>
      child.exitCode === 0 ? undefined : `it ended with ${child.signalCode ?? `status ${child.exitCode}`}`,
    messageOf,
  );
  signal?.throwIfAborted();
  if (failure === undefined) return;
  throw new BelayError('HookFailed', failure, {
    object: `the ${name}`,
    remedy: 'Fix it, then run the same command again.',
  });
}

/** Gives a function that redacts the lines of one stream, which it must get in order. */
export function keyRedactor(): (line: string) => string {
  let isInside = false;
  return (line) => {
    const isKey = isInside || /BEGIN [A-Z ]*PRIVATE KEY/.test(line);
    isInside = isKey && !/END [A-Z ]*PRIVATE KEY-*[^-]*$/.test(line);
    // This is how any PEM text starts in base64.
    return isKey ? '(hidden)' : line.replace(/LS0tLS1CRUdJTi[\w+/=]+/g, '(hidden)');
  };
}
