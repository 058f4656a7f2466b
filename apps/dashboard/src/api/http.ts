import { createParser } from 'eventsource-parser';
import * as z from 'zod/mini';
import { session } from './session.ts';

/** Why a request has no answer. The status is 0 when the server could not be heard. */
export class Failure extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }

  static from(thrown: unknown): Failure {
    return thrown instanceof Failure
      ? thrown
      : new Failure(500, `The answer cannot be read: ${String(thrown)}`);
  }

  get willPass(): boolean {
    return [0, 410, 429, 502, 503, 504].includes(this.status);
  }
}

interface Call {
  readonly method?: 'POST' | 'PUT';
  readonly body?: object;
  readonly signal?: AbortSignal;
}

interface Hearing {
  readonly signal: AbortSignal;
  /** For results that each replace the one before: of those that arrive together, only the last is read. */
  readonly onlyLatest?: boolean;
}

/** Three of the server's keep-alives. */
const longestSilence = 45_000;

const refusal = z.object({ message: z.string() });
const lateRefusal = z.object({ error: z.extend(refusal, { http_code: z.number() }) });
const unheard = (): never => {
  throw new Failure(0, 'The server does not answer.');
};

/** A path, with each value escaped. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export async function ask<T>(url: string, shape: z.ZodMiniType<T>, call: Call = {}): Promise<T> {
  const response = await send(url, 'application/json', call);
  return shape.parse(JSON.parse(await response.text().catch(unheard)));
}

/** A stream's results, as many at a time as have arrived. */
export async function* listen<T>(
  url: string,
  shape: z.ZodMiniType<T>,
  { signal, onlyLatest }: Hearing,
): AsyncGenerator<T[]> {
  const { body } = await send(url, 'text/event-stream', { signal });
  const reader = (body ?? unheard()).pipeThrough(new TextDecoderStream()).getReader();
  const event = z.object({ result: shape });
  const resultOf = (data: string): T => {
    const message: unknown = JSON.parse(data);
    const { error } = lateRefusal.safeParse(message).data ?? {};
    if (error) throw new Failure(error.http_code, error.message);
    return event.parse(message).result;
  };
  const arrived: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => arrived.push(data) });
  // The first batch is empty, and tells that the stream is open.
  yield [];
  for (;;) {
    let timer: number | undefined;
    const silence = new Promise<never>((_, reject) => (timer = setTimeout(reject, longestSilence)));
    const { done, value } = await Promise.race([reader.read(), silence])
      .catch(unheard)
      .finally(() => clearTimeout(timer));
    if (done) return;
    parser.feed(value);
    const batch = arrived.splice(0);
    if (batch.length > 0) yield (onlyLatest ? batch.slice(-1) : batch).map(resultOf);
  }
}

/** For a stream that has no end of its own. */
export async function* watch<T>(url: string, shape: z.ZodMiniType<T>, hearing: Hearing): AsyncGenerator<T[]> {
  yield* listen(url, shape, hearing);
  throw new Failure(0, 'The server closed the connection.');
}

async function send(url: string, accept: string, { method, body, signal }: Call): Promise<Response> {
  const { token } = session.current;
  const headers = { accept, ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body), signal }).catch(unheard);
  if (response.ok) return response;
  const said = refusal.safeParse(await response.json().catch(() => undefined)).data;
  signal?.throwIfAborted();
  const failure = new Failure(response.status, said?.message ?? `The server answered ${response.status}.`);
  if (response.status === 401) session.end(failure.message);
  throw failure;
}
