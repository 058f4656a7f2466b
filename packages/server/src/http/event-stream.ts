import { once } from 'node:events';
import { stringifyJson } from '@belay/core';
import type { FastifyReply } from 'fastify';
import { limits } from '../limits.ts';
import { errorResponseOf, HttpError, type ErrorResponse } from './errors.ts';

/** Well within the idle time-outs of proxies. Argo's CLI skips a line this short. */
const keepAlive = { text: ':\n\n', milliseconds: 15_000 };

/** Of all callers. The limit protects the process. */
let openStreams = 0;

/** Answers with the results that `produce` sends. An error after the stream has opened becomes its last event. */
export async function streamEvents(
  reply: FastifyReply,
  produce: (events: EventStream) => Promise<void>,
): Promise<void> {
  const { caller, signal } = reply.request.context;
  const atLimit = (count: string): HttpError =>
    new HttpError(429, `${count} streams open, which is the limit`, 'Close one first.');
  if (caller.openStreams >= limits.streamsPerCaller) throw atLimit(`you have ${limits.streamsPerCaller}`);
  if (openStreams >= limits.streams) throw atLimit(`the server has ${limits.streams}`);
  const events = new EventStream(reply);
  caller.openStreams++;
  openStreams++;
  try {
    await produce(events);
    events.end();
  } catch (error) {
    if (!events.isOpen) throw error;
    // If the client has gone, nobody reads this. Otherwise it learns why the stream was cut.
    events.end(errorResponseOf(signal.aborted ? signal.reason : error));
  } finally {
    caller.openStreams--;
    openStreams--;
  }
}

/** A streamed response, framed as Argo Server does: server-sent events if the client accepts them, else JSON lines. */
export class EventStream {
  readonly #reply: FastifyReply;
  readonly #isServerSentEvents: boolean;
  #keepAliveTimer: NodeJS.Timeout | undefined;
  #drained: Promise<unknown> | undefined;

  constructor(reply: FastifyReply) {
    this.#reply = reply;
    this.#isServerSentEvents = reply.request.headers.accept?.includes('text/event-stream') ?? false;
  }

  get isOpen(): boolean {
    return this.#reply.raw.headersSent;
  }

  /** Sends the status 200 and the headers. Until then, an error can still have its own status. */
  open(): void {
    if (this.isOpen) return;
    const { raw } = this.#reply.hijack();
    for (const [name, value] of Object.entries(this.#reply.getHeaders()))
      if (value !== undefined) raw.setHeader(name, value);
    raw.writeHead(200, {
      'content-type': this.#isServerSentEvents ? 'text/event-stream' : 'application/json',
      'x-accel-buffering': 'no',
    });
    raw.flushHeaders();
    if (this.#isServerSentEvents)
      this.#keepAliveTimer = setInterval(
        () => raw.writableNeedDrain || raw.write(keepAlive.text),
        keepAlive.milliseconds,
      );
    this.#reply.request.context.caller.isVerified = true;
  }

  /** Resolves when the client has room for more. */
  async send(result: unknown): Promise<void> {
    const { signal } = this.#reply.request.context;
    signal.throwIfAborted();
    this.open();
    if (this.#write({ result })) return;
    await (this.#drained ??= once(this.#reply.raw, 'drain', { signal }).finally(
      () => (this.#drained = undefined),
    ));
  }

  end(failure?: ErrorResponse): void {
    this.open();
    clearInterval(this.#keepAliveTimer);
    if (failure)
      this.#write({ error: { grpc_code: failure.body.code, http_code: failure.status, ...failure.body } });
    this.#reply.raw.end();
  }

  #write(message: unknown): boolean {
    const json = stringifyJson(message);
    return this.#reply.raw.write(this.#isServerSentEvents ? `data: ${json}\n\n` : `${json}\n`);
  }
}
