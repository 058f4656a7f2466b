import { BelayError, systemCodeOf } from '@belay/core';
import { proxyStatusOf, readAtMost, send, type WebResponse } from '@belay/kube/web';

export interface Request {
  readonly url: URL;
  readonly accept?: string | undefined;
  readonly authorization?: string | undefined;
  /** With it, the request is a POST. */
  readonly form?: URLSearchParams | undefined;
}

export interface Reply {
  /** Who answered, after any redirects. */
  readonly url: URL;
  readonly status: number;
  readonly headers: {
    readonly location?: string | undefined;
    readonly 'www-authenticate'?: string | undefined;
  };
  /** Empty unless the status is 200: a refusal may quote what was sent. */
  readonly body: Buffer;
}

/** What the requests of one look-up share. */
export interface Route {
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly signal: AbortSignal;
}

/** The size of manifest that registries are asked to accept. */
const largestBody = 4 * 2 ** 20;
const mostRedirects = 5;
const redirects = new Set([301, 302, 303, 307, 308]);

/** Follows redirects. Credentials go to the first origin only, and a form is never sent twice. */
export async function transfer(request: Request, route: Route): Promise<Reply> {
  let next = request;
  for (let hops = 0; hops <= mostRedirects; hops++) {
    const reply = await exchange(next, route);
    if (!redirects.has(reply.status) || request.form !== undefined) return reply;
    const url = referral(next.url, reply.headers.location);
    next = { ...next, url, authorization: url.origin === next.url.origin ? next.authorization : undefined };
  }
  throw new BelayError('UnexpectedReply', `${request.url.host} redirects more than ${mostRedirects} times`);
}

/**
 * An address that a server sends us on to. Whoever writes a workflow chooses that server, so it may not lead to
 * plain HTTP, to a link-local address, or from elsewhere to this machine.
 */
export function referral(from: URL, address: string | undefined): URL {
  if (address === undefined || !URL.canParse(address, from.href))
    throw new BelayError('UnexpectedReply', `${from.host} refers to something that is not an address`);
  const url = new URL(address, from);
  const isAllowed = isLoopback(url)
    ? isLoopback(from) && /^https?:$/.test(url.protocol)
    : url.protocol === 'https:' && !/^(169\.254\.[\d.]+$|0\.0\.0\.0$|\[(::|fe[89ab]))/.test(url.hostname);
  if (isAllowed) return url;
  throw new BelayError(
    'UntrustedServer',
    `${from.host} refers to ${url.protocol}//${url.host}, which is unsafe`,
  );
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname);
}

async function exchange({ url, accept, authorization, form }: Request, route: Route): Promise<Reply> {
  const { env: proxyEnv, signal } = route;
  const headers = Object.entries({
    'user-agent': 'belay',
    ...(accept && { accept }),
    ...(authorization && { authorization }),
    ...(form && { 'content-type': 'application/x-www-form-urlencoded' }),
  });
  const request = { url, method: form ? 'POST' : 'GET', headers, body: form?.toString(), maxRedirects: 0 };
  try {
    return await send({ ...request, proxyEnv, signal }, (response) => replyOf(url, response));
  } catch (error) {
    if (error instanceof BelayError && !signal.aborted) throw error;
    const status = proxyStatusOf(error);
    if (status !== undefined) return { url, status, headers: {}, body: Buffer.alloc(0) };
    // Only the code: a message may hold a header, or the signed address of a blob.
    const code = systemCodeOf(error)?.replace('UND_ERR_SOCKET', 'ECONNRESET') ?? 'the connection failed';
    const isLate = signal.aborted || code === 'UND_ERR_CONNECT_TIMEOUT';
    throw new BelayError('Unreachable', `cannot reach ${url.host} (${isLate ? 'no answer in time' : code})`);
  }
}

async function replyOf(url: URL, { status, headers, body: stream }: WebResponse): Promise<Reply> {
  const body = status === 200 ? await readAtMost(stream, largestBody) : Buffer.alloc(0);
  if (body === undefined)
    throw new BelayError(
      'LimitExceeded',
      `${url.host} sent more than the limit of ${largestBody / 2 ** 20} MiB`,
    );
  const [location] = [headers.location].flat();
  const challenges = [headers['www-authenticate'] ?? []].flat().join(', ');
  return { url, status, headers: { location, 'www-authenticate': challenges }, body };
}
