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
import { inCgroups, planCgroups, type Cgroups } from './cgroups.ts';

/** By the option that `unshare` and `nsenter` share, each namespace's name in /proc. */
const namespaces = {
  net: 'net',
  mount: 'mnt',
  uts: 'uts',
  ipc: 'ipc',
  cgroup: 'cgroup',
  pid: 'pid',
} as const;

/** The container's process 1. It reaps orphans until its input closes, and then the kernel ends every other process. */
const initScript = 'echo started; cat; exit';

/** Runs outside the container, and removes its cgroups and folder when it ends. A cgroup can stay busy for a moment. */
const supervisorScript = `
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
 * The Linux namespaces, cgroups and folder that hold a node. They are removed, with every process inside, when this
 * process ends, even by SIGKILL. The machine's files are visible inside, under the same paths.
 */
export class NodeContainer {
  readonly folder: string;
  readonly #cgroups: Cgroups;
  readonly #supervisor: ChildProcessWithoutNullStreams;
  readonly #cleanedUp: Promise<unknown>;
  /** Open descriptors of the namespaces. A process id would not do, since it could be reused. */
  readonly #handles = new Map<string, number>();
  /** The daemons that should be running, with their log files. */
  readonly #daemons = new Map<ChildProcess, string>();

  static async open(): Promise<NodeContainer> {
    const container = new NodeContainer();
    try {
      await container.#enter();
      return container;
    } catch (error) {
      await container.close();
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
    const init = inCgroups(roots, ['unshare', ...options, 'sh', '-c', initScript]);
    this.#supervisor = spawn('sh', ['-c', supervisorScript, 'belay-supervisor', ...init], {
      detached: true,
      env: { PATH: process.env.PATH, FOLDER: this.folder, CGROUPS: roots.join('\n') },
    });
    this.#supervisor.stdin.on('error', () => {});
    this.#cleanedUp = once(this.#supervisor, 'exit');
  }

  /** A prefix with which another process can run a command inside, as long as this process lives. */
  get execPrefix(): CommandLine {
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
  startDaemon(command: CommandLine, env: Environment = {}): Daemon {
    const logFile = join(this.folder, `${basename(command[0])}.log`);
    const log = openSync(logFile, 'a');
    const [program, ...args] = this.#inside(command);
    const child = spawn(program, args, {
      detached: true,
      stdio: ['ignore', log, log],
      env: { PATH: process.env.PATH, HOME: this.folder, GOGC: process.env.GOGC, ...env },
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
  async retryUntilSuccess(command: CommandLine): Promise<void> {
    const deadline = Date.now() + startTimeout;
    for (;;) {
      const { status, stderr } = await this.start(command).ended;
      if (status === 0) return;
      for (const [child, logFile] of this.#daemons) {
        if (isRunning(child)) continue;
        const logTail = readFileSync(logFile, 'utf8').trim().split('\n').slice(-5).join('\n');
        throw new Error(`${basename(logFile, '.log')} ended early, saying:\n${logTail}`);
      }
      if (Date.now() > deadline) throw new Error(`${command.join(' ')} never succeeded: ${stderr}`);
      await sleep(250);
    }
  }

  async close(): Promise<void> {
    for (const handle of this.#handles.values()) closeSync(handle);
    this.#handles.clear();
    this.#supervisor.stdin.end();
    await this.#cleanedUp;
  }

  async #enter(): Promise<void> {
    const { stdout, stderr, pid } = this.#supervisor;
    const errors = text(stderr);
    await Promise.race([once(stdout, 'data'), this.#cleanedUp]);
    const [, init] = isRunning(this.#supervisor) ? descendantsOf(pid) : [];
    if (init === undefined) throw new Error(`could not make private namespaces: ${await errors}`);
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
    return inCgroups(this.#cgroups.processCgroups, ['nsenter', ...options, ...inPlace]);
  }
}
