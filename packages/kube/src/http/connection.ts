import { setMaxListeners } from 'node:events';
import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { finished } from 'node:stream/promises';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { BelayError, sleep, stringifyJson, tryParseJson, type Json } from '@belay/core';
import type { Access, Credential, Impersonation } from '../auth/access.ts';
import { ApiError, connectionError } from './api-error.ts';
import { CredentialCache } from '../auth/credentials.ts';
import { Outages } from './outages.ts';
import type { RateLimit } from './rate-limit.ts';
import { namespaceIn } from './request-permits.ts';
import { isOutage, retryPause } from './retry-policy.ts';
import { redactorFor } from './redaction.ts';
import { Transport, type WebSocketRequest } from './transport.ts';

export interface CallOptions {
  readonly signal?: AbortSignal | undefined;
  /** Called for each failure that will be retried. */
  readonly onRetry?: ((error: BelayError) => void) | undefined;
  /** Called for each warning that the server attaches to its answer. */
  readonly onWarning?: ((warning: string) => void) | undefined;
  /** Retry server errors without limit. Lost connections always are. */
  readonly retryForever?: boolean | undefined;
}

export interface ApiRequest extends CallOptions {
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>> | undefined;
  readonly body?: Json | undefined;
  readonly contentType?: string | undefined;
  readonly accept?: string | undefined;
  /** What an error should call the thing asked for. */
  readonly object?: string | undefined;
  /** Milliseconds without a byte after which the connection counts as dead. */
  readonly silence?: number | undefined;
}

export interface ConnectionOptions {
  /** This and `outages` may be shared by many clients. */
  readonly rateLimit?: RateLimit | undefined;
  readonly outages?: Outages | undefined;
  /** Another client has reached this address, so even a first failure to connect counts as an outage. */
  readonly knownReachable?: boolean | undefined;
  /** Is told of each try that fails. Its status is undefined if the server did not answer. */
  readonly onFailure?: ((namespace: string, status: number | undefined) => void) | undefined;
}

/** The API server gives up on a request after 60 s, so a longer silence is a dead connection. */
const defaultSilence = 65_000;

/** Requests of one identity to one API server, under the one retry policy. */
export class Connection {
  readonly #server: string;
  readonly #compress: boolean;
  readonly #identity: OutgoingHttpHeaders;
  readonly #transport: Transport;
  readonly #credentials: CredentialCache;
  readonly #rateLimit: RateLimit | undefined;
  readonly #onFailure: ConnectionOptions['onFailure'];
  readonly #closed = new AbortController();
  readonly #outages: Outages;
  #everAnswered: boolean;
  #lastDate: { readonly header: string | undefined; readonly at: number } | undefined;

  constructor({ endpoint, obtainCredential, impersonate }: Access, options: ConnectionOptions = {}) {
    this.#rateLimit = options.rateLimit;
    this.#onFailure = options.onFailure;
    this.#outages = options.outages ?? new Outages();
    this.#everAnswered = options.knownReachable ?? false;
    this.#server = endpoint.server;
    this.#compress = endpoint.compress ?? true;
    this.#identity = impersonationHeaders(impersonate ?? {});
    // Each connection through a proxy listens for itself.
    setMaxListeners(0, this.#closed.signal);
    this.#transport = new Transport(endpoint, this.#closed.signal);
    this.#credentials = new CredentialCache(() => obtainCredential(this.#closed.signal));
  }

  /** Repeats `operation` for as long as the policy says. It must be safe to repeat. */
  async retrying<T>(
    operation: () => Promise<T>,
    { signal, onRetry, retryForever = false }: CallOptions,
  ): Promise<T> {
    let streak = { outage: false, since: Infinity };
    for (let failures = 1; ; failures++) {
      try {
        return await operation();
      } catch (error) {
        signal?.throwIfAborted();
        this.#closed.signal.throwIfAborted();
        // Time spent in an outage does not count against the errors that follow it.
        const now = Date.now();
        if (failures === 1 || isOutage(error) !== streak.outage)
          streak = { outage: isOutage(error), since: now };
        const pause = retryPause(error, {
          failures,
          failingFor: now - streak.since,
          everAnswered: this.#everAnswered,
          sinceRecovery: this.#outages.sinceRecovery,
          retryForever,
          jitter: Math.random(),
        });
        if (pause === undefined) throw error;
        onRetry?.(BelayError.from(error));
        await sleep(pause, [signal, this.#closed.signal]);
      }
    }
  }

  /** Now, by the server's clock as of its last answer, to the second. Before any answer, by our own. */
  serverTime(): number {
    const { header = '', at = 0 } = this.#lastDate ?? {};
    return Date.parse(header) + performance.now() - at || Date.now();
  }

  /** One try. A refusal is an ApiError. */
  async send(request: ApiRequest): Promise<Json> {
    return this.#read(request, await this.#open(request, false));
  }

  /** One try at a response that is a JSON value a line. Resolves when the server has accepted it. */
  async stream(request: ApiRequest): Promise<AsyncIterable<Json>> {
    return jsonLines(await this.streamText(request));
  }

  /** One try at a response that is text, piece by piece. */
  async streamText(request: ApiRequest): Promise<AsyncIterable<string>> {
    return this.#chunks(request, await this.#open(request, true));
  }

  /** The address and options for a WebSocket with this identity. */
  async webSocketRequest(path: string, { signal }: CallOptions): Promise<WebSocketRequest> {
    const credential = await this.#credentials.get([signal, this.#closed.signal]);
    return this.#transport.webSocketRequest({ path, credential, headers: this.#headersOf(credential) });
  }

  #headersOf({ authorization }: Credential): OutgoingHttpHeaders {
    return {
      ...this.#identity,
      'user-agent': 'belay',
      ...(authorization !== undefined && { authorization }),
    };
  }

  close(): void {
    this.#closed.abort(new BelayError('Interrupted', 'the client was closed'));
  }

  async #open(request: ApiRequest, longLived: boolean, renewed = false): Promise<IncomingMessage> {
    this.#closed.signal.throwIfAborted();
    const { method = 'GET', signal, silence = defaultSilence } = request;
    const credential = await this.#credentials.get([signal, this.#closed.signal]);
    await this.#rateLimit?.admit([signal, this.#closed.signal], namespaceIn(request.path));
    const body = request.body === undefined ? undefined : Buffer.from(stringifyJson(request.body));
    const headers: OutgoingHttpHeaders = {
      ...this.#headersOf(credential),
      accept: request.accept ?? 'application/json',
      ...(this.#compress && !longLived && { 'accept-encoding': 'gzip' }),
      ...(body !== undefined && {
        'content-type': request.contentType ?? 'application/json',
        'content-length': body.length,
      }),
    };
    const path = request.path + queryString(request.query ?? {});
    const response = await this.#transport
      .open({ method, path, headers, body, credential, silence, longLived, signal })
      .catch((error: unknown) => this.#throwConnectionError(request, error));

    this.#outages.noteAnswer();
    this.#everAnswered = true;
    this.#lastDate = { header: response.headers.date, at: performance.now() };
    const redact = redactorFor(request.path, request.body);
    for (const warning of warningsIn(response)) request.onWarning?.(redact(warning));
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return response;

    this.#onFailure?.(namespaceIn(request.path), status);
    // The status is the answer, even when a gateway's body is not the JSON that it claims to be.
    const refusal = await this.#read(request, response).catch((error: unknown) => {
      if (error instanceof BelayError && error.code === 'UnexpectedReply') return '';
      throw error;
    });
    if (status === 401 && !renewed) {
      this.#credentials.refused(credential);
      return this.#open(request, longLived, true);
    }
    const retryAfter = retryAfterIn(response);
    throw new ApiError(status, refusal, { object: request.object, retryAfter, redact });
  }

  /** A body that is not JSON, such as a proxy's error page, comes back as its text. */
  async #read(request: ApiRequest, response: IncomingMessage): Promise<Json> {
    try {
      const chunks: Buffer[] = [];
      await finished(response.on('data', (chunk: Buffer) => chunks.push(chunk)));
      const bytes = Buffer.concat(chunks);
      const text = (
        response.headers['content-encoding'] === 'gzip' ? await inflate(bytes) : bytes
      ).toString();
      return response.headers['content-type']?.includes('json') && text !== '' ? parseReply(text) : text;
    } catch (error) {
      return this.#throwConnectionError(request, error);
    }
  }

  async *#chunks(request: ApiRequest, response: IncomingMessage): AsyncGenerator<string> {
    try {
      const source: AsyncIterable<string> = response.setEncoding('utf8');
      yield* source;
    } catch (error) {
      this.#throwConnectionError(request, error);
    }
  }

  #throwConnectionError({ signal, path }: ApiRequest, cause: unknown): never {
    signal?.throwIfAborted();
    this.#closed.signal.throwIfAborted();
    const error = connectionError(this.#server, cause);
    if (isOutage(error)) this.#outages.noteUnreachable();
    this.#onFailure?.(namespaceIn(path), undefined);
    throw error;
  }
}

const inflate = promisify(gunzip);

async function* jsonLines(chunks: AsyncIterable<string>): AsyncGenerator<Json> {
  let unfinished = '';
  for await (const chunk of chunks) {
    const lines = chunk.split('\n');
    lines[0] = unfinished + (lines[0] ?? '');
    unfinished = lines.pop() ?? '';
    for (const line of lines) if (line.trim() !== '') yield parseReply(line);
  }
}

function parseReply(text: string): Json {
  const reply = tryParseJson(text);
  if (reply !== undefined) return reply;
  throw new BelayError('UnexpectedReply', 'the server sent broken JSON', {
    remedy: 'Check any proxy between here and the API server.',
  });
}

function queryString(query: NonNullable<ApiRequest['query']>): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return given.length === 0 ? '' : `?${new URLSearchParams(given).toString()}`;
}

/** In milliseconds. The API server gives seconds, and a gateway may give a date. */
function retryAfterIn({ headers }: IncomingMessage): number | undefined {
  const text = headers['retry-after'] ?? '';
  const pause = /^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return pause > 0 ? pause : undefined;
}

function warningsIn({ headers }: IncomingMessage): string[] {
  const warnings = [...(headers.warning ?? '').matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)];
  return warnings.map(([, text = '']) => Buffer.from(text.replace(/\\(.)/g, '$1'), 'latin1').toString());
}

function impersonationHeaders({ user, uid, groups = [], extra = {} }: Impersonation): OutgoingHttpHeaders {
  const values: [string, readonly string[]][] = [
    ['impersonate-user', user ? [user] : []],
    ['impersonate-uid', uid ? [uid] : []],
    ['impersonate-group', groups],
    ...Object.entries(extra).map(([key, list]): [string, readonly string[]] => [
      `impersonate-extra-${encodeURIComponent(key)}`,
      list,
    ]),
  ];
  // Node writes headers as Latin-1, and the server reads them as UTF-8.
  const asBytes = (value: string): string => Buffer.from(value).toString('latin1');
  return Object.fromEntries(
    values.flatMap(([name, list]) => (list.length > 0 ? [[name, list.map(asBytes)]] : [])),
  );
}
