import { existsSync } from 'node:fs';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { finished } from 'node:stream/promises';
import { backoff, BelayError, sleep, unlessAborted } from '@belay/core';
import { readPipe, writePipe } from './pipes.ts';

export type StreamName = 'stdout' | 'stderr';
export type Listeners = Partial<Record<StreamName, (chunk: Buffer) => void>>;

/** What a shell reports of a process that was killed. */
const killedCode = 137;
/** A process left in the background may hold a stream open for ever. It is given up after a silence, or at last. */
const drainSilence = 2000;
const drainTimeout = 10_000;

/** Each transfer has a pipe of its own, which outlasts a restart of the container. 1 and 2 are the wrapper's. */
let nextTransfer = 3;

/** One run of a container, seen from the companion. `pods/manifest/wrapper-script.ts` has the other side. */
export class Wrapper {
  /** Whether the command's streams were given up before their end. */
  wasLeftOpen = false;
  readonly #path: string;
  readonly #orders: Socket;
  /** By `exited`, `started` or the id of a transfer: the events that nobody has taken yet. */
  readonly #events = new Map<string, string[][]>();
  readonly #waiting: (() => void)[] = [];
  #isGone = false;

  /** `path` is the start of the pipes' paths. Rejects if the signal aborts before the container has started. */
  static async attach(path: string, signal: AbortSignal): Promise<Wrapper> {
    // A node has few inotify instances to spare.
    for (let polls = 0; !existsSync(`${path}.orders`); polls++)
      await sleep(backoff(polls / 50, { initial: 5, max: 200 }), signal);
    const wrapper = new Wrapper(path);
    await unlessAborted(wrapper.#next('started'), signal);
    return wrapper;
  }

  private constructor(path: string) {
    this.#path = path;
    const lines = createInterface({ input: readPipe(`${path}.events`) });
    this.#orders = writePipe(`${path}.orders`);
    lines.on('line', (line) => {
      const words = line.split(' ');
      const [verb = '', id = ''] = words;
      const about = verb === 'started' || verb === 'exited' ? verb : id;
      this.#events.set(about, [...(this.#events.get(about) ?? []), words]);
      this.#wake();
    });
    lines.on('close', () => {
      this.#isGone = true;
      this.#orders.destroy();
      this.#wake();
    });
  }

  /** Whether the container has ended, and its files with it. */
  get isGone(): boolean {
    return this.#isGone;
  }

  /** Runs the command once, and resolves to its exit code. */
  async run(listeners: Listeners): Promise<number> {
    const streams = Object.entries(listeners).map(([name, onData]) =>
      readPipe(`${this.#path}.${name}`).on('data', onData),
    );
    this.#order(`run ${Object.keys(listeners).join()}`);
    const [, code = killedCode] = (await this.#next('exited')) ?? [];
    const signal = AbortSignal.timeout(drainTimeout);
    for (const stream of streams) stream.setTimeout(drainSilence, () => stream.destroy());
    await Promise.allSettled(streams.map((stream) => finished(stream, { signal })));
    this.wasLeftOpen = streams.some((stream) => !stream.readableEnded);
    for (const stream of streams) stream.destroy();
    return Number(code);
  }

  /** A file's bytes, or a tar of a file or folder. Throws what `whenMissing` gives if there is no such thing. */
  async *send(how: 'read' | 'pack', path: string, whenMissing: () => Error): AsyncGenerator<Buffer> {
    const id = String(nextTransfer++);
    this.#order(`${how} ${id} ${path.replaceAll('\0', '')}`);
    const [verb] = (await this.#next(id)) ?? [];
    if (verb === 'missing') throw whenMissing();
    if (verb === 'sending') {
      const pipe = readPipe(`${this.#path}.${id}`);
      // A container that is killed before it opens the pipe would leave it open for ever.
      const sent = this.#next(id).then((event) => event ?? void pipe.destroy());
      yield* pipe;
      const [, , status, ...error] = (await sent) ?? [];
      if (status === '0') return;
      if (status !== undefined)
        throw new BelayError('ArtifactFailed', `cannot read ${path}: ${error.join(' ')}`, {
          remedy: "Let the step's user read it, and leave it unchanged once the command has ended.",
        });
    }
    throw new BelayError('ArtifactFailed', `the container was killed before ${path} was read`, {
      remedy: 'See why, in the status of its pod.',
    });
  }

  /** Ends the container. The order is in the pipe when this returns, so this process may exit right after. */
  exit(code: number): void {
    this.#order(`exit ${code}`);
  }

  async untilGone(): Promise<void> {
    await this.#next('');
  }

  #order(text: string): void {
    if (!this.#isGone) this.#orders.write(`${text}\0`);
  }

  /** Undefined if the container ends first. */
  async #next(about: string): Promise<string[] | undefined> {
    for (;;) {
      const event = this.#events.get(about)?.shift();
      if (event !== undefined || this.#isGone) return event;
      await new Promise<void>((resolve) => this.#waiting.push(resolve));
    }
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
