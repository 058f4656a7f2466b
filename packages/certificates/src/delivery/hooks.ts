import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { access, constants } from 'node:fs/promises';
import { delimiter, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { BelayError, messageOf } from '@belay/core';
import type { PhaseName } from '../rotation/journal.ts';

export interface Hook {
  readonly phase: PhaseName;
  readonly command: readonly string[];
  /** The plan's, in which it runs. */
  readonly folder: string;
}

export async function checkHook({ phase, command: [program = ''], folder }: Hook): Promise<void> {
  const folders = program.includes('/') ? [''] : (process.env.PATH ?? '').split(delimiter);
  await Promise.any(folders.map((place) => access(resolve(folder, place, program), constants.X_OK))).catch(
    () => {
      throw new BelayError('RotationRefused', `there is no program '${program}' that can be run`, {
        object: `the ${phase} hook`,
        remedy:
          'Write its path from the plan, as ./name, and make it executable. No shell reads the command.',
      });
    },
  );
}

/** Its output goes to `onLine`, without any private key that it prints. */
export async function runHook(
  { phase, command, folder }: Hook,
  onLine: (line: string) => void,
  signal?: AbortSignal,
): Promise<void> {
  const [program = '', ...args] = command;
  const env = { ...process.env, BELAY_PHASE: phase };
  const child = spawn(program, args, { cwd: folder, env, signal, stdio: ['ignore', 'pipe', 'pipe'] });
  for (const input of [child.stdout, child.stderr]) {
    const conceal = keyConcealer();
    createInterface({ input }).on('line', (line) => onLine(conceal(line)));
  }
  const failure = await once(child, 'close').then(
    () =>
      child.exitCode === 0 ? undefined : `it ended with ${child.signalCode ?? `status ${child.exitCode}`}`,
    messageOf,
  );
  signal?.throwIfAborted();
  if (failure === undefined) return;
  throw new BelayError('HookFailed', failure, {
    object: `the ${phase} hook`,
    remedy: 'Mend it, then run the same command again.',
  });
}

/** For the lines of one stream, in order. */
export function keyConcealer(): (line: string) => string {
  let isInside = false;
  return (line) => {
    const isKey = isInside || /BEGIN [A-Z ]*PRIVATE KEY/.test(line);
    isInside = isKey && !/END [A-Z ]*PRIVATE KEY-*[^-]*$/.test(line);
    // LS0t is how any PEM starts in base64.
    return isKey ? '(hidden)' : line.replace(/LS0tLS1CRUdJTi[\w+/=]+/g, '(hidden)');
  };
}
