import type { Readable } from 'node:stream';
import { BelayError, limits, messageOf } from '@belay/core';
import { EnvHttpProxyAgent, interceptors, request } from 'undici';

export interface Request {
  readonly url: string;
  readonly method?: string | undefined;
  readonly headers: readonly (readonly [string, string])[];
  readonly body?: string | Buffer | undefined;
  readonly insecure?: boolean | undefined;
  readonly signal: AbortSignal;
}

export interface Response {
  readonly status: number;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly body: Readable;
}

/** An address without the parts that carry passwords and signed tokens. */
export function describeUrl(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  return parsed ? parsed.origin + parsed.pathname : 'the URL';
}

/** One request, through the environment's proxy and any redirects. `read` gets the response while its connection lasts. */
export async function exchange<T>(
  { url, method = 'GET', headers, body, insecure, signal }: Request,
  read: (response: Response) => Promise<T>,
): Promise<T> {
  const object = describeUrl(url);
  if (!URL.canParse(url) || !/^https?:/i.test(url))
    throw new BelayError('InvalidWorkflow', 'the URL is not an http or https address', {
      remedy: 'Check what its tags were filled with.',
    });
  const { username, password } = new URL(url);
  const login =
    username && !headers.some(([name]) => /^authorization$/i.test(name))
      ? [basicAuth(decodeURIComponent(username), decodeURIComponent(password))]
      : [];
  const trust = { rejectUnauthorized: !insecure };
  const agent = new EnvHttpProxyAgent({ connect: trust, requestTls: trust });
  try {
    const response = await request(url, {
      method: method.toUpperCase(),
      // Node writes headers as Latin-1.
      headers: [...headers, ...login].flatMap(([name, value]) => [
        name,
        Buffer.from(value).toString('latin1'),
      ]),
      body,
      signal,
      dispatcher: agent.compose(interceptors.redirect({ maxRedirections: 10 })),
    });
    return await read({
      status: response.statusCode,
      headers: response.headers,
      body: response.body.on('error', () => {}),
    });
  } catch (cause) {
    signal.throwIfAborted();
    throw cause instanceof BelayError
      ? cause
      : new BelayError('RequestFailed', messageOf(cause) || 'it cannot be reached', { object, cause });
  } finally {
    await agent.destroy();
  }
}

export function basicAuth(username: string, password: string): [string, string] {
  return ['authorization', `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`];
}

export async function bytesOf(body: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    if ((size += chunk.length) > limits.bytes)
      throw new BelayError(
        'LimitExceeded',
        `the response is larger than the limit of ${limits.bytes / 2 ** 20} MiB`,
        { remedy: 'Fetch it as an input artifact of a container.' },
      );
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
