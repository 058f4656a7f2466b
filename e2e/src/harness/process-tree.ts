import { readdirSync, readFileSync } from 'node:fs';
import { systemCodeOf } from '@belay/core';
import { isRunning, type Running } from './command.ts';

export interface Descendant {
  readonly pid: number;
  readonly argv: readonly string[];
}

/** The live processes below one, parents first. Needs Linux's /proc. */
export function descendantsOf(pid: number | undefined): Descendant[] {
  if (pid === undefined) return [];
  const threads = unlessGone(() => readdirSync(`/proc/${pid}/task`)) ?? [];
  return threads
    .flatMap((thread) => readProc(`${pid}/task/${thread}/children`).match(/\d+/g) ?? [])
    .flatMap((child) => {
      // A zombie has no command line.
      const argv = readProc(`${child}/cmdline`).split('\0').slice(0, -1);
      return argv.length === 0 ? [] : [{ pid: Number(child), argv }, ...descendantsOf(Number(child))];
    });
}

/** Tells whether the process was still there. */
export function kill(pid: number, signal: NodeJS.Signals = 'SIGKILL'): boolean {
  return unlessGone(() => process.kill(pid, signal)) ?? false;
}

/** Also reaches a program inside a node cluster, which is a child of nsenter: that passes no signal on. */
export function signalProgram({ child }: Running, signal: NodeJS.Signals): void {
  const [inside] = isRunning(child) ? descendantsOf(child.pid) : [];
  if (inside === undefined) child.kill(signal);
  else kill(inside.pid, signal);
}

function readProc(path: string): string {
  return unlessGone(() => readFileSync(`/proc/${path}`, 'utf8')) ?? '';
}

function unlessGone<T>(act: () => T): T | undefined {
  try {
    return act();
  } catch (error) {
    if (systemCodeOf(error) === 'ENOENT' || systemCodeOf(error) === 'ESRCH') return undefined;
    throw error;
  }
}

/** Resident memory, now and at its peak. Both are 0 for a process that has ended. */
export function megabytesOf(pid: number | undefined): { now: number; peak: number } {
  const status = readProc(`${pid}/status`);
  const field = (name: string): number =>
    (Number(new RegExp(`${name}:\\s+(\\d+) kB`).exec(status)?.[1] ?? 0) * 1024) / 1e6;
  return { now: field('VmRSS'), peak: field('VmHWM') };
}
