import { fork, type ChildProcess } from 'node:child_process';
import { rmSync } from 'node:fs';
import { onAbort } from '@belay/core';
import { watchdogPath } from '../watchdog-path.ts';
import { signalGroup } from './spawn.ts';
import type {
  HelmExit,
  ProcessControl,
  StartRequest,
  WatchdogEvent,
  WatchdogRequest,
} from './watchdog-protocol.ts';

export interface HelmSignals {
  /** Asks Helm to stop. */
  readonly signal?: AbortSignal | undefined;
  /** Ends Helm before it can write again. */
  readonly kill?: AbortSignal | undefined;
  /** Called with a function that pauses, resumes or ends the running Helm. What it returns is called when Helm ends. */
  readonly supervise?: ((control: (type: ProcessControl) => void) => () => void) | undefined;
}

/** Runs Helm through the watchdog process. If the watchdog dies, its Helms are ended and a new one starts. */
export class Watchdog {
  readonly #scratchFolder: string;
  readonly #running = new Map<number, { pid?: number; readonly end: (exit: HelmExit) => void }>();
  readonly #heartbeat = setInterval(() => this.#send({ type: 'alive' }), 1000).unref();
  #process: ChildProcess | undefined;
  #nextId = 0;

  /** The folder is removed when Belay closes this, or dies. */
  constructor(scratchFolder: string) {
    this.#scratchFolder = scratchFolder;
    this.#process = this.#start();
  }

  async run(request: Omit<StartRequest, 'type' | 'id'>, signals: HelmSignals): Promise<HelmExit> {
    const { signal, kill, supervise } = signals;
    signal?.throwIfAborted();
    kill?.throwIfAborted();
    const id = this.#nextId++;
    const ignoreStop = onAbort(signal, () => this.#send({ type: 'stop', id }));
    const ignoreKill = onAbort(kill, () => this.#send({ type: 'kill', id }));
    let unsupervise: (() => void) | undefined;
    try {
      return await new Promise<HelmExit>((end) => {
        this.#running.set(id, { end });
        this.#process ??= this.#start();
        this.#send({ ...request, type: 'start', id });
        unsupervise = supervise?.((type) => this.#send({ type, id }));
      });
    } finally {
      this.#running.delete(id);
      unsupervise?.();
      ignoreStop();
      ignoreKill();
    }
  }

  close(): void {
    clearInterval(this.#heartbeat);
    if (this.#process?.connected) this.#process.disconnect();
    this.#process?.unref();
    rmSync(this.#scratchFolder, { recursive: true, force: true });
  }

  #start(): ChildProcess {
    // The watchdog is detached, so that no signal for Belay's process group or terminal reaches it or Helm.
    const options = { detached: true, stdio: 'ignore' as const, execArgv: [], env: {} };
    const child = fork(watchdogPath(), [this.#scratchFolder], options);
    child.on('message', (event: WatchdogEvent) => {
      const helm = this.#running.get(event.id);
      if (event.type === 'ended') helm?.end(event);
      else if (helm !== undefined) helm.pid = event.pid;
    });
    const lost = (): void => {
      if (this.#process !== child) return;
      this.#process = undefined;
      for (const { pid, end } of this.#running.values()) {
        signalGroup(pid, 'SIGKILL');
        end({ status: null, stdout: '', stderr: "Helm's watchdog ended" });
      }
    };
    return child.on('exit', lost).on('error', lost);
  }

  #send(request: WatchdogRequest): void {
    this.#process?.send(request, () => {});
  }
}
