import { once } from 'node:events';
import { stringifyJson } from '@belay/core';
import type { FastifyReply } from 'fastify';
import type { Failure } from './refusals.ts';

/** Well within the idle time-outs of proxies. Argo's CLI skips a line this short. */
const keepAlive = { text: ':\n\n', milliseconds: 15_000 };

/** An answer that goes on, as Argo Server frames it: server-sent events if they were asked for, else JSON lines. */
export class EventStream {
  readonly #reply: FastifyReply;
  readonly #signal: AbortSignal;
  readonly #onOpen: () => void;
  readonly #isEvents: boolean;
  #timer: NodeJS.Timeout | undefined;
  #drained: Promise<unknown> | undefined;

  constructor(reply: FastifyReply, signal: AbortSignal, onOpen: () => void) {
    this.#reply = reply;
    this.#signal = signal;
    this.#onOpen = onOpen;
    this.#isEvents = reply.request.headers.accept?.includes('text/event-stream') ?? false;
  }

  get isOpen(): boolean {
    return this.#reply.raw.headersSent;
  }

  /** Answers 200. Until then, a failure can still be told by its status. */
  open(): void {
    if (this.isOpen) return;
    const { raw } = this.#reply.hijack();
    for (const [name, value] of Object.entries(this.#reply.getHeaders()))
      if (value !== undefined) raw.setHeader(name, value);
    raw.writeHead(200, {
      'content-type': this.#isEvents ? 'text/event-stream' : 'application/json',
      'x-accel-buffering': 'no',
    });
    raw.flushHeaders();
    if (this.#isEvents)
      this.#timer = setInterval(
        () => raw.writableNeedDrain || raw.write(keepAlive.text),
        keepAlive.milliseconds,
      );
    this.#onOpen();
  }

  /** Resolves when the client has room for more. */
  async send(result: unknown): Promise<void> {
    this.#signal.throwIfAborted();
    this.open();
    if (this.#write({ result })) return;
    await (this.#drained ??= once(this.#reply.raw, 'drain', { signal: this.#signal }).finally(
      () => (this.#drained = undefined),
    ));
  }

  end(failure?: Failure): void {
    this.open();
    clearInterval(this.#timer);
    if (failure)
      this.#write({ error: { grpc_code: failure.body.code, http_code: failure.status, ...failure.body } });
    this.#reply.raw.end();
  }

  #write(message: unknown): boolean {
    const json = stringifyJson(message);
    return this.#reply.raw.write(this.#isEvents ? `data: ${json}\n\n` : `${json}\n`);
  }
}
