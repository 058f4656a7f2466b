import { setMaxListeners } from 'node:events';
import { BelayError, stringifyJson } from '@belay/core';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Gate } from './gates.ts';
import { limits } from './limits.ts';
import { failureOf, Refusal } from './refusals.ts';
import { hasBody, jsonOf, type Context, type Route, type Site } from './route.ts';
import { EventStream } from './stream.ts';

export interface Exchange {
  Params: Partial<Record<string, string>>;
  Querystring: Partial<Record<string, string | string[]>>;
  Body: string | undefined;
}

/** Carries a request through its route, as its caller and within the limits. */
export class Dispatcher {
  readonly #site: () => Site;
  readonly #gate: Gate;
  #streams = 0;

  constructor(site: () => Site, gate: Gate) {
    this.#site = site;
    this.#gate = gate;
  }

  async serve(route: Route, request: FastifyRequest<Exchange>, reply: FastifyReply): Promise<void> {
    const caller = this.#gate.admit(request.headers.authorization);
    const { namespace, name = '', ...rest } = request.params;
    const input = hasBody(route) ? jsonOf(request.body) : { ...request.query, ...rest };
    const over = new AbortController();
    setMaxListeners(0, over.signal);
    const site = this.#site();
    const deadline = setTimeout(() => over.abort(lateness(route)), limits.milliseconds);
    reply.raw.once('close', () => over.abort(new Refusal(499, 'the client has gone')));
    const context = {
      site,
      caller,
      client: caller.client,
      namespace: namespace || undefined,
      name,
      signal: over.signal,
    };
    const accepted = (): void => {
      clearTimeout(deadline);
      caller.isKnown = true;
    };
    caller.requests++;
    try {
      if ('stream' in route) {
        const events = new EventStream(reply, over.signal, accepted);
        return await this.#stream(context, events, () => route.stream(context, input, events));
      }
      const answer = await route.answer(context, input);
      accepted();
      await reply.type('application/json').send(stringifyJson(answer));
    } finally {
      caller.requests--;
      clearTimeout(deadline);
      over.abort();
    }
  }

  async #stream({ caller, signal }: Context, events: EventStream, run: () => Promise<void>): Promise<void> {
    const { streams, streamsOfOneCaller } = limits;
    if (caller.streams >= streamsOfOneCaller || this.#streams >= streams) {
      const reason =
        caller.streams >= streamsOfOneCaller ? `you have ${streamsOfOneCaller}` : `the server has ${streams}`;
      throw new Refusal(429, `${reason} streams open, which is the limit`, 'Close one first.');
    }
    caller.streams++;
    this.#streams++;
    try {
      await run();
      events.end();
    } catch (error) {
      if (!events.isOpen) throw error;
      events.end(signal.aborted ? undefined : failureOf(error));
    } finally {
      caller.streams--;
      this.#streams--;
    }
  }
}

function lateness({ method }: Route): BelayError {
  return new BelayError('TimedOut', `the API server has not answered within ${limits.milliseconds / 1000}s`, {
    remedy: method === 'GET' ? 'Try again.' : 'It may have made the change: look before you try again.',
  });
}
