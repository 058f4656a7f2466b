import type { IncomingHttpHeaders } from 'node:http';
import { cookiesIn, setCookie } from '../../http/cookies.ts';
import { sha256 } from '../authenticator.ts';
import type { SsoSettings } from './settings.ts';

export class OwnCookie {
  readonly name: string;
  readonly #sameSite: 'Strict' | 'Lax';

  constructor(name: string, sameSite: 'Strict' | 'Lax') {
    this.name = name;
    this.#sameSite = sameSite;
  }

  valueIn(headers: IncomingHttpHeaders): string | undefined {
    return cookiesIn(headers).find(({ name }) => name === this.name)?.value;
  }

  /** The Set-Cookie header that sets it. */
  set(value: string, seconds: number): string {
    return setCookie({ name: this.name, value }, seconds, this.#sameSite);
  }

  /** The Set-Cookie header that removes it. */
  remove(): string {
    return this.set('', 0);
  }
}

export interface OwnCookies {
  readonly session: OwnCookie;
  /** The same secret. It comes along from the provider's site, and is read only so that a sign-in can end the one before. */
  readonly previous: OwnCookie;
  /** Why the last sign-in failed. In a URL, anyone could put words on the page. */
  readonly problem: OwnCookie;
  /** Each sign-in that is under way has its own, so that two tabs do not spoil each other's. */
  attempt(state: string): OwnCookie;
  attemptsIn(headers: IncomingHttpHeaders): OwnCookie[];
}

/**
 * A browser lets no other host set a cookie whose name begins with `__Host-`. All the paths and ports of one host
 * share their cookies, so the names also hold a digest of the installation's address.
 */
export function ownCookies({ redirectUrl }: SsoSettings): OwnCookies {
  const prefix = `__Host-belay-${sha256(redirectUrl).toString('hex', 0, 4)}`;
  const attemptPrefix = `${prefix}-attempt-`;
  // It has to come along when the provider's site sends the browser back.
  const attemptNamed = (name: string): OwnCookie => new OwnCookie(name, 'Lax');
  return {
    session: new OwnCookie(`${prefix}-session`, 'Strict'),
    previous: new OwnCookie(`${prefix}-previous`, 'Lax'),
    problem: new OwnCookie(`${prefix}-problem`, 'Strict'),
    attempt: (state) => attemptNamed(attemptPrefix + sha256(state).toString('hex', 0, 8)),
    attemptsIn: (headers) =>
      cookiesIn(headers).flatMap(({ name }) => (name.startsWith(attemptPrefix) ? attemptNamed(name) : [])),
  };
}
