import { spawn, type ChildProcess, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { sleep } from '@belay/core';
import {
  isRunning,
  outputOf,
  startCommand,
  type CommandLine,
  type Environment,
  type Launch,
  type Running,
} from '../command.ts';
import { descendantsOf, kill } from '../process-tree.ts';
import { planCgroups, within, type Cgroups } from './cgroups.ts';

/** By the option that `unshare` and `nsenter` share, each namespace's name in /proc. */
const namespaces = {
  net: 'net',
  mount: 'mnt',
  uts: 'uts',
  ipc: 'ipc',
  cgroup: 'cgroup',
  pid: 'pid',
} as const;

/** Process 1. It reaps orphans until its input closes, and then the kernel ends every other process. */
const initScript = 'echo started; cat; exit';

/** Stays outside, to clean up after process 1. The kernel can take a moment to let go of a cgroup. */
const janitorScript = `
trap '' HUP INT TERM PIPE
"$@"
printf '%s\\n' "$CGROUPS" | while read -r cgroup; do
  for try in $(seq 100); do find "$cgroup" -depth -type d -delete 2>/dev/null && break; sleep 0.1; done
done
rm -rf -- "$FOLDER"
`;

/** No proxy can be reached from inside, and the only containerd is at the default address. */
const insideEnvironment = { NO_PROXY: '*', no_proxy: '*', CONTAINERD_ADDRESS: undefined };

const startTimeout = 180_000;

export interface Daemon {
  /** Sends SIGKILL, and waits for the end. */
  kill(): Promise<void>;
}

/**
 * Private namespaces, cgroups and a folder. They go, with every process inside, when this process ends, even
 * by SIGKILL. The machine's files are visible inside, under the same paths.
 */
export class Enclosure {
  readonly folder: string;
  readonly #cgroups: Cgroups;
  readonly #janitor: ChildProcessWithoutNullStreams;
  readonly #swept: Promise<unknown>;
  /** Open files, since a process id could come to name a process outside. */
  readonly #handles = new Map<string, number>();
  /** Those that should be running, with their logs. */
  readonly #daemons = new Map<ChildProcess, string>();

  static async open(): Promise<Enclosure> {
    const enclosure = new Enclosure();
    try {
      await enclosure.#enter();
      return enclosure;
    } catch (error) {
      await enclosure.close();
      throw error;
    }
  }

  private constructor() {
    this.folder = mkdtempSync(join(tmpdir(), 'belay-node-'));
    this.#cgroups = planCgroups(basename(this.folder));
    this.#cgroups.create();
    const { roots } = this.#cgroups;
    const options = [...Object.keys(namespaces), 'fork', 'kill-child', 'mount-proc'].map(
      (name) => `--${name}`,
    );
    const init = within(roots, ['unshare', ...options, 'sh', '-c', initScript]);
    this.#janitor = spawn('sh', ['-c', janitorScript, 'belay-janitor', ...init], {
      detached: true,
      env: { PATH: process.env.PATH, FOLDER: this.folder, CGROUPS: roots.join('\n') },
    });
    this.#janitor.stdin.on('error', () => {});
    this.#swept = once(this.#janitor, 'exit');
  }

  /** Goes before a command, for another process to run it inside while this one lives. */
  get entrance(): CommandLine {
    return this.#inside(['env', '--unset=CONTAINERD_ADDRESS', 'NO_PROXY=*', 'no_proxy=*']);
  }

  /** Starts a command inside, in this process's working folder. */
  start(command: CommandLine, launch?: Launch): Running {
    return startCommand(this.#inside(command), { ...launch, env: { ...insideEnvironment, ...launch?.env } });
  }

  /** The output of a command that has to succeed. */
  run(command: CommandLine, launch?: Launch): Promise<string> {
    return outputOf(this.start(command, launch));
  }

  /** Starts a server with a clean environment, and with its log in the folder. */
  serve(command: CommandLine, env: Environment = {}): Daemon {
    const logFile = join(this.folder, `${basename(command[0])}.log`);
    const log = openSync(logFile, 'a');
    const [program, ...args] = this.#inside(command);
    const child = spawn(program, args, {
      detached: true,
      stdio: ['ignore', log, log],
      env: { PATH: process.env.PATH, HOME: this.folder, ...env },
    });
    closeSync(log);
    const gone = once(child, 'exit');
    this.#daemons.set(child, logFile);
    return {
      kill: async () => {
        this.#daemons.delete(child);
        // The child is nsenter, which ends when the server does.
        if (isRunning(child)) for (const { pid } of descendantsOf(child.pid)) kill(pid);
        await gone;
      },
    };
  }

  /** Repeats a command until it succeeds. Rejects, with the end of its log, if a server has crashed. */
  async until(command: CommandLine): Promise<void> {
    const deadline = Date.now() + startTimeout;
    for (;;) {
      const { status, stderr } = await this.start(command).ended;
      if (status === 0) return;
      for (const [child, logFile] of this.#daemons) {
        if (isRunning(child)) continue;
        const lastWords = readFileSync(logFile, 'utf8').trim().split('\n').slice(-5).join('\n');
        throw new Error(`${basename(logFile, '.log')} ended early, saying:\n${lastWords}`);
      }
      if (Date.now() > deadline) throw new Error(`${command.join(' ')} never succeeded: ${stderr}`);
      await sleep(250);
    }
  }

  async close(): Promise<void> {
    for (const handle of this.#handles.values()) closeSync(handle);
    this.#handles.clear();
    this.#janitor.stdin.end();
    await this.#swept;
  }

  async #enter(): Promise<void> {
    const { stdout, stderr, pid } = this.#janitor;
    const complaints = text(stderr);
    await Promise.race([once(stdout, 'data'), this.#swept]);
    const [, init] = isRunning(this.#janitor) ? descendantsOf(pid) : [];
    if (init === undefined) throw new Error(`could not make private namespaces: ${await complaints}`);
    for (const [option, name] of Object.entries(namespaces))
      this.#handles.set(option, openSync(`/proc/${init.pid}/ns/${name}`, 'r'));
    this.#cgroups.delegate();
    for (const mount of this.#cgroups.mounts) await this.run(mount);
  }

  #inside(command: CommandLine): CommandLine {
    // With no namespace to enter, nsenter would run the command on the machine itself.
    if (this.#handles.size === 0) throw new Error('the cluster has been stopped');
    const options = [...this.#handles].map(([name, handle]) => `--${name}=/proc/${process.pid}/fd/${handle}`);
    const inPlace = ['env', `--chdir=${process.cwd()}`, '--', ...command];
    return within(this.#cgroups.homes, ['nsenter', ...options, ...inPlace]);
  }
}
