import type { IncomingMessage } from 'node:http';
import { TLSSocket } from 'node:tls';
import { HttpError } from './errors.ts';

export type RequestHead = Pick<IncomingMessage, 'method' | 'headers' | 'socket'>;

export function queryOf({ url }: { readonly url: string }): URLSearchParams {
  return new URLSearchParams(url.replace(/^[^?]*/, ''));
}

/** The origin that the client asked for. Beyond loopback, the API is only ever reached with TLS. */
export function requestedOrigin({ headers, socket }: RequestHead): string {
  const { host = '' } = headers;
  const hasTls = socket instanceof TLSSocket || headers['x-forwarded-proto'] === 'https';
  return `${!hasTls && /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/.test(host) ? 'http' : 'https'}://${host}`;
}

/**
 * For a request that a cookie authenticates. A browser also sends a SameSite cookie for a page of a sibling
 * subdomain or of another port, so the origin has to be the very same. A change has to prove that, and a read is
 * refused if it shows otherwise.
 */
export function checkSameOrigin(request: RequestHead, ownOrigin = requestedOrigin(request)): void {
  const { origin, 'sec-fetch-site': site } = request.headers;
  const isRead = request.method === 'GET';
  // No page can set Sec-Fetch-Site. It is `none` for an address that the user has typed.
  const isOwn =
    site === undefined
      ? origin === ownOrigin || (isRead && origin === undefined)
      : site === 'same-origin' || (isRead && site === 'none');
  if (isOwn) return;
  throw new HttpError(
    403,
    "a cookie is accepted only from the dashboard's own pages",
    "From anywhere else, send 'Authorization: Bearer TOKEN'.",
  );
}
