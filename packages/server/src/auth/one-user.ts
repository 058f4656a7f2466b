import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { Access } from '@belay/kube';
import { HttpError } from '../http/errors.ts';
import { bearerTokenIn, sha256, type Authenticator } from './authenticator.ts';
import { Caller } from './caller.ts';

/**
 * Every request acts as the local user, so it must prove that it comes from them: by this run's secret, and by a
 * Host and an Origin that no other site in their browser can send. `code` can be exchanged for the secret once, so
 * that a link need not contain the secret.
 */
export function oneUser(access: Access): Authenticator & { readonly secret: string; readonly code: string } {
  const caller = new Caller(access);
  const [secret, code] = [randomBytes(24).toString('base64url'), randomBytes(24).toString('base64url')];
  const hasSecret = (authorization: string | undefined): boolean =>
    timingSafeEqual(sha256(bearerTokenIn(authorization)), sha256(secret));
  let isRedeemed = false;
  return {
    secret,
    code,
    checkConnection({ headers: { host, origin }, socket }) {
      const hosts = ['127.0.0.1', 'localhost'].map(
        (name) => new URL(`http://${name}:${socket.localPort}`).host,
      );
      if (!hosts.includes(host ?? ''))
        throw new HttpError(403, 'the Host is not this machine', `Open http://${hosts[0]}.`);
      if (origin !== undefined && origin !== `http://${host}`)
        throw new HttpError(403, 'requests from other sites are refused');
    },
    authenticate(authorization) {
      if (hasSecret(authorization)) return caller;
      throw new HttpError(401, 'the secret is wrong or missing', 'Use the one that belay dashboard printed.');
    },
    rateLimitKey: (authorization) => (hasSecret(authorization) ? 'user' : undefined),
    redeemCode(given) {
      if (isRedeemed || !timingSafeEqual(sha256(given), sha256(code))) {
        const remedy = 'Sign in with the secret that belay dashboard printed.';
        throw new HttpError(401, 'this link works only once', remedy);
      }
      isRedeemed = true;
      return secret;
    },
    close: () => caller.client.close(),
  };
}
