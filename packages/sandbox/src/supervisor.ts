import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import type { Writable } from 'node:stream';
import { BelayError } from '@belay/core';

/**
 * The reaper. Each line of its input lists the live processes. At end of input it kills them and removes the folder.
 */
const reaperScript = `
trap '' HUP INT TERM
while read -r line; do pids=$line; done
[ -z "$pids" ] || kill -9 $pids
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }
`;

/** Delays a program until the reaper has its process id, so that it can never be orphaned. */
const gateScript = 'read -r go && exec "$0" "$@" </dev/null';

export interface Daemon {
  /** Rejects, with the end of its log, when the program ends without being told to. */
  readonly crashed: Promise<never>;
  kill(): Promise<void>;
}

/**
 * A private folder and the programs that run in it. A reaper process removes both when this process ends, even by
 * SIGKILL. The programs have process groups of their own, so Ctrl-C leaves them to exit handlers.
 */
export class Supervisor {
  readonly folder = mkdtempSync(join(tmpdir(), 'belay-sandbox-'));
  readonly #reaper: Writable;
  readonly #reaperExited: Promise<void>;
  readonly #daemons = new Map<ChildProcess, Daemon>();

  constructor() {
    const reaper = spawn('/bin/sh', ['-c', reaperScript, 'belay-janitor', this.folder], {
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
      env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` },
    });
    this.#reaper = reaper.stdin.on('error', () => {});
    this.#reaperExited = ended(reaper);
  }

  start(program: string, args: readonly string[], env: Readonly<Record<string, string>> = {}): Daemon {
    const logFile = join(this.folder, `${basename(program)}.log`);
    const log = openSync(logFile, 'a');
    // A clean environment: a proxy or an ETCD_ variable meant for something else must not reach it.
    const child = spawn('/bin/sh', ['-c', gateScript, program, ...args], {
      cwd: this.folder,
      env: { PATH: process.env.PATH, HOME: this.folder, GOGC: process.env.GOGC, ...env },
      stdio: ['pipe', log, log],
      detached: true,
    });
    closeSync(log);
    const exited = ended(child).then(() => {
      this.#daemons.delete(child);
      this.#sendPids();
    });
    const daemon: Daemon = {
      crashed: exited.then(() =>
        child.killed ? new Promise<never>(() => {}) : Promise.reject(crash(program, logFile)),
      ),
      kill: () => {
        child.kill('SIGKILL');
        return exited;
      },
    };
    daemon.crashed.catch(() => {});
    this.#daemons.set(child, daemon);
    this.#sendPids(() => child.stdin?.on('error', () => {}).end('\n'));
    return daemon;
  }

  async remove(): Promise<void> {
    await Promise.all([...this.#daemons.values()].map((daemon) => daemon.kill()));
    this.#reaper.end();
    await this.#reaperExited;
  }

  #sendPids(then?: () => void): void {
    this.#reaper.write(`${[...this.#daemons.keys()].map(({ pid }) => pid).join(' ')}\n`, then);
  }
}

function ended(child: ChildProcess): Promise<void> {
  return new Promise((resolve) => child.once('exit', () => resolve()).once('error', () => resolve()));
}

function crash(program: string, logFile: string): BelayError {
  const logTail = readFileSync(logFile, 'utf8').trim().split('\n').slice(-5).join('\n');
  return new BelayError('SandboxFailed', `it ended early, saying:\n${logTail || 'nothing'}`, {
    object: program,
  });
}
