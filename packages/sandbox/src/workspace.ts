import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import type { Writable } from 'node:stream';
import { BelayError } from '@belay/core';

/** Each line on its input lists the live processes. When the input closes, it ends those and removes the folder. */
const janitorScript = `
trap '' HUP INT TERM
while read -r line; do pids=$line; done
[ -z "$pids" ] || kill -9 $pids
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }
`;

/** Holds a program back until the janitor knows of it, so that there is no moment at which it could be orphaned. */
const gateScript = 'read -r go && exec "$0" "$@" </dev/null';

export interface Daemon {
  /** Rejects, with the end of its log, when the program ends without being told to. */
  readonly crashed: Promise<never>;
  kill(): Promise<void>;
}

/**
 * A private folder and the programs that run in it. A janitor process removes both when this process ends,
 * even by SIGKILL. The programs have process groups of their own, so Ctrl-C leaves them to exit handlers.
 */
export class Workspace {
  readonly folder = mkdtempSync(join(tmpdir(), 'belay-sandbox-'));
  readonly #janitor: Writable;
  readonly #swept: Promise<void>;
  readonly #daemons = new Map<ChildProcess, Daemon>();

  constructor() {
    const janitor = spawn('/bin/sh', ['-c', janitorScript, 'belay-janitor', this.folder], {
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
      env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` },
    });
    this.#janitor = janitor.stdin.on('error', () => {});
    this.#swept = ended(janitor);
  }

  start(program: string, args: readonly string[], env: Readonly<Record<string, string>> = {}): Daemon {
    const logFile = join(this.folder, `${basename(program)}.log`);
    const log = openSync(logFile, 'a');
    // A clean environment: a proxy or an ETCD_ variable meant for something else must not reach it.
    const child = spawn('/bin/sh', ['-c', gateScript, program, ...args], {
      cwd: this.folder,
      env: { PATH: process.env.PATH, HOME: this.folder, ...env },
      stdio: ['pipe', log, log],
      detached: true,
    });
    closeSync(log);
    const gone = ended(child).then(() => {
      this.#daemons.delete(child);
      this.#briefJanitor();
    });
    const daemon: Daemon = {
      crashed: gone.then(() =>
        child.killed ? new Promise<never>(() => {}) : Promise.reject(crash(program, logFile)),
      ),
      kill: () => {
        child.kill('SIGKILL');
        return gone;
      },
    };
    daemon.crashed.catch(() => {});
    this.#daemons.set(child, daemon);
    this.#briefJanitor(() => child.stdin?.on('error', () => {}).end('\n'));
    return daemon;
  }

  async remove(): Promise<void> {
    await Promise.all([...this.#daemons.values()].map((daemon) => daemon.kill()));
    this.#janitor.end();
    await this.#swept;
  }

  #briefJanitor(then?: () => void): void {
    this.#janitor.write(`${[...this.#daemons.keys()].map(({ pid }) => pid).join(' ')}\n`, then);
  }
}

function ended(child: ChildProcess): Promise<void> {
  return new Promise((resolve) => child.once('exit', () => resolve()).once('error', () => resolve()));
}

function crash(program: string, logFile: string): BelayError {
  const lastWords = readFileSync(logFile, 'utf8').trim().split('\n').slice(-5).join('\n');
  return new BelayError('SandboxFailed', `it ended early, saying:\n${lastWords || 'nothing'}`, {
    object: program,
  });
}
