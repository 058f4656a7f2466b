import { EnvHttpProxyAgent, type Dispatcher } from 'undici';

/** A store that sends nothing for this long is taken to be gone. */
const idleTimeout = 60_000;

interface SignedRequest {
  readonly protocol: string;
  readonly hostname: string;
  readonly port?: number | undefined;
  readonly method: string;
  readonly path: string;
  readonly query?: Readonly<Record<string, string | string[] | null>> | undefined;
  readonly headers: Record<string, string>;
  readonly body?: Dispatcher.DispatchOptions['body'];
}

/** Sends the AWS SDK's requests. Its own handler would ignore `HTTPS_PROXY`, and wait for ever on a silent store. */
export class S3Transport {
  readonly #agent: Dispatcher;
  readonly #signal: AbortSignal;

  constructor(ca: string | undefined, signal: AbortSignal) {
    const tls = { ca };
    this.#agent = new EnvHttpProxyAgent({
      connect: tls,
      requestTls: tls,
      headersTimeout: idleTimeout,
      bodyTimeout: idleTimeout,
    });
    this.#signal = signal;
  }

  async handle({
    protocol,
    hostname,
    port,
    method,
    path,
    query = {},
    headers,
    body,
  }: SignedRequest): Promise<{ response: object }> {
    const pairs = Object.entries(query).flatMap(([name, values]) =>
      [values ?? ''].flat().map((value) => `${encodeURIComponent(name)}=${encodeURIComponent(value)}`),
    );
    const answer = await this.#agent.request({
      origin: `${protocol}//${hostname}${port ? `:${port}` : ''}`,
      path: pairs.length > 0 ? `${path}?${pairs.join('&')}` : path,
      method,
      headers,
      body,
      signal: this.#signal,
    });
    const received = Object.entries(answer.headers).map(([name, value]) => [name, String(value)] as const);
    return {
      response: {
        statusCode: answer.statusCode,
        headers: Object.fromEntries(received),
        body: answer.body.on('error', () => {}),
      },
    };
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }
}
