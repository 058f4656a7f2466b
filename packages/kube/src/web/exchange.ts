import { BelayError, limits, messageOf, readAtMost } from '@belay/core';
import { send, type WebRequest, type WebResponse } from './client.ts';

export type HttpRequest = Omit<WebRequest, 'maxRedirects' | 'proxyEnv'> & {
  readonly url: string;
  readonly maxRedirects?: number | undefined;
};

/** An address without the parts that carry passwords and signed tokens. */
export function describeUrl(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  return parsed ? parsed.origin + parsed.pathname : 'the URL';
}

/** One request, through the environment's proxy and any redirects. `read` gets the response while its connection lasts. */
export async function exchange<T>(
  request: HttpRequest,
  read: (response: WebResponse) => Promise<T>,
): Promise<T> {
  const { url, method, headers, maxRedirects = 10, signal } = request;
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
  try {
    return await send(
      { ...request, method: method?.toUpperCase(), headers: [...headers, ...login], maxRedirects },
      read,
    );
  } catch (cause) {
    signal.throwIfAborted();
    throw cause instanceof BelayError
      ? cause
      : new BelayError('RequestFailed', messageOf(cause) || 'it cannot be reached', { object, cause });
  }
}

export function basicAuth(username: string, password: string): [string, string] {
  return ['authorization', `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`];
}

export async function bytesOf(body: AsyncIterable<Buffer>): Promise<Buffer> {
  const bytes = await readAtMost(body, limits.bytes);
  if (bytes !== undefined) return bytes;
  const reason = `the response is larger than the limit of ${limits.bytes / 2 ** 20} MiB`;
  throw new BelayError('LimitExceeded', reason, { remedy: 'Fetch it as an input artifact of a container.' });
}
