import { BelayError, readAtMost, systemCodeOf } from '@belay/core';
import { proxyStatusOf, send, type WebResponse } from '@belay/kube/web';

export interface HttpRequest {
  readonly url: URL;
  readonly accept?: string | undefined;
  readonly authorization?: string | undefined;
  /** With it, the request is a POST. */
  readonly form?: URLSearchParams | undefined;
}

export interface HttpReply {
  /** The URL that answered, after any redirects. */
  readonly url: URL;
  readonly status: number;
  readonly location?: string | undefined;
  /** The WWW-Authenticate header. */
  readonly challenge?: string;
  /** Empty unless the status is 200, because the body of an error may quote credentials. */
  readonly body: Buffer;
}

/** What the requests of one look-up share: the proxy variables and the time limit. */
export interface FetchOptions {
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly signal: AbortSignal;
}

/** The OCI specification asks registries to accept manifests of this size. */
const maxBodyMiB = 4;
const maxRedirects = 5;
const redirects = new Set([301, 302, 303, 307, 308]);

/** Follows redirects. Credentials go to the first origin only, and a form is never sent twice. */
export async function fetchHttp(request: HttpRequest, options: FetchOptions): Promise<HttpReply> {
  let next = request;
  for (let hops = 0; hops <= maxRedirects; hops++) {
    const reply = await fetchOnce(next, options);
    if (!redirects.has(reply.status) || request.form !== undefined) return reply;
    const url = resolveSafely(next.url, reply.location);
    next = { ...next, url, authorization: url.origin === next.url.origin ? next.authorization : undefined };
  }
  throw new BelayError('UnexpectedReply', `${request.url.host} redirects more than ${maxRedirects} times`);
}

/**
 * Resolves a redirect or the address of a token service. A workflow's author chooses the server that names it, so
 * it may not lead to plain HTTP, to a link-local address, or from another host to loopback.
 */
export function resolveSafely(from: URL, address: string | undefined): URL {
  if (address === undefined || !URL.canParse(address, from.href))
    throw new BelayError('UnexpectedReply', `${from.host} refers to something that is not an address`);
  const url = new URL(address, from);
  const isAllowed = isLoopback(url)
    ? isLoopback(from) && /^https?:$/.test(url.protocol)
    : url.protocol === 'https:' && !/^(169\.254\.[\d.]+$|0\.0\.0\.0$|\[(::|fe[89ab]))/.test(url.hostname);
  if (isAllowed) return url;
  const reason = `${from.host} refers to ${url.protocol}//${url.host}, which is unsafe`;
  throw new BelayError('UntrustedServer', reason);
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname);
}

async function fetchOnce(request: HttpRequest, { env, signal }: FetchOptions): Promise<HttpReply> {
  const { url, accept, authorization, form } = request;
  const headers = Object.entries({
    'user-agent': 'belay',
    ...(accept && { accept }),
    ...(authorization && { authorization }),
    ...(form && { 'content-type': 'application/x-www-form-urlencoded' }),
  });
  const web = { url, method: form ? 'POST' : 'GET', headers, body: form?.toString(), maxRedirects: 0 };
  try {
    return await send({ ...web, proxyEnv: env, signal }, (response) => replyOf(url, response));
  } catch (error) {
    if (error instanceof BelayError && !signal.aborted) throw error;
    const status = proxyStatusOf(error);
    if (status !== undefined) return { url, status, body: Buffer.alloc(0) };
    // Only the error's code is passed on, because its message may hold a header or the signed URL of a blob.
    const code = systemCodeOf(error)?.replace('UND_ERR_SOCKET', 'ECONNRESET') ?? 'the connection failed';
    const cause = signal.aborted || code === 'UND_ERR_CONNECT_TIMEOUT' ? 'no answer in time' : code;
    throw new BelayError('Unreachable', `cannot reach ${url.host} (${cause})`, { cause });
  }
}

async function replyOf(url: URL, { status, headers, body: stream }: WebResponse): Promise<HttpReply> {
  const body = status === 200 ? await readAtMost(stream, maxBodyMiB * 2 ** 20) : Buffer.alloc(0);
  if (body === undefined)
    throw new BelayError('LimitExceeded', `${url.host} sent more than the limit of ${maxBodyMiB} MiB`);
  const [location] = [headers.location].flat();
  const challenge = [headers['www-authenticate'] ?? []].flat().join(', ');
  return { url, status, location, challenge, body };
}
