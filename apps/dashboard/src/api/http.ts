import { createParser } from 'eventsource-parser';
import * as z from 'zod/mini';
import { session } from './session.ts';

/** A failed request. The status is 0 if the server could not be reached. */
export class RequestError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }

  static from(thrown: unknown): RequestError {
    return thrown instanceof RequestError
      ? thrown
      : new RequestError(500, `The answer cannot be read: ${String(thrown)}`);
  }

  get isTransient(): boolean {
    return [0, 410, 429, 502, 503, 504].includes(this.status);
  }

  /** Whether the server has said that the thing is gone, or is not the caller's to see. */
  get isRefusal(): boolean {
    return this.status < 500 && !this.isTransient;
  }
}

interface RequestOptions {
  readonly method?: 'POST' | 'PUT' | 'DELETE';
  readonly body?: object;
  readonly signal?: AbortSignal;
}

interface StreamOptions {
  readonly signal: AbortSignal;
  /** Of the results that arrive together, parses only the last. For streams in which each replaces the one before. */
  readonly onlyLatest?: boolean;
}

/** Three times the interval of the server's keep-alives. */
const idleTimeoutMilliseconds = 45_000;

const errorBody = z.object({ message: z.string() });
const errorEvent = z.object({ error: z.extend(errorBody, { http_code: z.number() }) });
const throwUnreachable = (): never => {
  throw new RequestError(0, 'The server does not answer.');
};

/** A template tag that escapes each value in a URL path. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export async function fetchJson<T>(
  url: string,
  schema: z.ZodMiniType<T>,
  options: RequestOptions = {},
): Promise<T> {
  const response = await send(url, 'application/json', options);
  return schema.parse(JSON.parse(await response.text().catch(throwUnreachable)));
}

/** For a body that is not JSON. */
export function fetchResponse(url: string, signal: AbortSignal): Promise<Response> {
  return send(url, '*/*', { signal });
}

/** Yields a stream's results in batches, as they arrive. */
export async function* streamResults<T>(
  url: string,
  schema: z.ZodMiniType<T>,
  { signal, onlyLatest }: StreamOptions,
): AsyncGenerator<T[]> {
  const { body } = await send(url, 'text/event-stream', { signal });
  const reader = (body ?? throwUnreachable()).pipeThrough(new TextDecoderStream()).getReader();
  const event = z.object({ result: schema });
  const resultOf = (data: string): T => {
    const message: unknown = JSON.parse(data);
    const { error } = errorEvent.safeParse(message).data ?? {};
    if (error) throw new RequestError(error.http_code, error.message);
    return event.parse(message).result;
  };
  const arrived: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => arrived.push(data) });
  // The first batch is empty, and shows that the stream is open.
  yield [];
  for (;;) {
    let timer: number | undefined;
    const silence = new Promise<never>((_, reject) => (timer = setTimeout(reject, idleTimeoutMilliseconds)));
    const { done, value } = await Promise.race([reader.read(), silence])
      .catch(throwUnreachable)
      .finally(() => clearTimeout(timer));
    if (done) return;
    parser.feed(value);
    const batch = arrived.splice(0);
    if (batch.length > 0) yield (onlyLatest ? batch.slice(-1) : batch).map(resultOf);
  }
}

/** For a stream that should never end: its end is an error. */
export async function* watch<T>(
  url: string,
  schema: z.ZodMiniType<T>,
  options: StreamOptions,
): AsyncGenerator<T[]> {
  yield* streamResults(url, schema, options);
  throw new RequestError(0, 'The server closed the connection.');
}

async function send(
  url: string,
  accept: string,
  { method, body, signal }: RequestOptions,
): Promise<Response> {
  const { token } = session.current;
  const headers = { accept, ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body), signal }).catch(
    throwUnreachable,
  );
  if (response.ok) return response;
  const error = errorBody.safeParse(await response.json().catch(() => undefined)).data;
  if (signal?.aborted) throwUnreachable();
  const failure = new RequestError(
    response.status,
    error?.message ?? `The server answered ${response.status}.`,
  );
  if (response.status === 401) session.end(failure.message);
  throw failure;
}
