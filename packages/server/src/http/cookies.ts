import type { IncomingHttpHeaders } from 'node:http';

export interface Cookie {
  readonly name: string;
  readonly value: string;
}

/** In the order sent. A name may come more than once, since a parent domain can set one too. */
export function cookiesIn({ cookie = '' }: IncomingHttpHeaders): Cookie[] {
  return cookie.split(';').flatMap((pair) => {
    const at = pair.indexOf('=');
    const value = pair.slice(at + 1).trim();
    return at < 0 ? [] : { name: pair.slice(0, at).trim(), value: value.replace(/^"(.*)"$/, '$1') };
  });
}

/** A Set-Cookie header with what the prefix `__Host-` requires. Zero seconds remove the cookie. */
export function setCookie({ name, value }: Cookie, seconds: number, sameSite: 'Strict' | 'Lax'): string {
  return `${name}=${value}; Max-Age=${Math.ceil(seconds)}; Path=/; Secure; HttpOnly; SameSite=${sameSite}`;
}
