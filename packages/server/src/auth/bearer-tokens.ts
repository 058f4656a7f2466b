import { TLSSocket } from 'node:tls';
import type { Endpoint } from '@belay/kube';
import { HttpError } from '../http/errors.ts';
import { limits } from '../limits.ts';
import { bearerTokenIn, sha256, type Authenticator } from './authenticator.ts';
import { Caller } from './caller.ts';

const idleMilliseconds = 60_000;

/**
 * Each request goes to Kubernetes with its own bearer token, and takes only the address, authority and proxy from
 * `endpoint`. `insecure` lets tokens cross a network in plain HTTP.
 */
export function bearerTokens(endpoint: Endpoint, { insecure = false } = {}): Authenticator {
  /** By the token's digest, least recently used first. */
  const callers = new Map<string, { readonly caller: Caller; readonly usedAt: number }>();
  const keyOf = (token: string | undefined): string => sha256(token).toString('hex');
  const isFull = (): boolean => callers.size >= limits.callers;
  const evictIdle = (shouldEvict: (usedAt: number) => boolean): void => {
    for (const [key, { caller, usedAt }] of callers) {
      if (caller.openRequests > 0 || !shouldEvict(usedAt)) continue;
      callers.delete(key);
      caller.client.close();
    }
  };
  const isStale = (usedAt: number): boolean => Date.now() - usedAt > idleMilliseconds;
  const evictionTimer = setInterval(() => evictIdle(isStale), idleMilliseconds).unref();
  return {
    checkConnection({ socket }) {
      // An endpoint without HTTPS, such as kubectl proxy, would lend its own rights to every caller.
      if (!endpoint.server.startsWith('https:'))
        throw new HttpError(501, 'the API is off, since the controller reaches Kubernetes without HTTPS');
      const isLoopback = /^(::1$|(::ffff:)?127\.)/.test(socket.localAddress ?? '');
      if (insecure || isLoopback || socket instanceof TLSSocket) return;
      throw new HttpError(
        403,
        'the API is not served in plain HTTP over a network',
        'Give the controller --tls-cert and --tls-key, or --insecure behind a proxy that has TLS.',
      );
    },
    authenticate(authorization) {
      const token = bearerTokenIn(authorization);
      if (token === undefined) {
        const remedy = "Send a Kubernetes token as 'Authorization: Bearer TOKEN'.";
        throw new HttpError(401, 'token not valid or missing', remedy);
      }
      const key = keyOf(token);
      let caller = callers.get(key)?.caller;
      callers.delete(key);
      if (isFull()) evictIdle(isFull);
      if (caller === undefined && isFull()) {
        const reason = `${limits.callers} callers are being served, which is the limit`;
        throw new HttpError(429, reason, 'Try again later.');
      }
      caller ??= new Caller({
        endpoint,
        namespace: 'default',
        obtainCredential: async () => ({ authorization: `Bearer ${token}` }),
      });
      callers.set(key, { caller, usedAt: Date.now() });
      return caller;
    },
    rateLimitKey(authorization) {
      const key = keyOf(bearerTokenIn(authorization));
      return callers.get(key)?.caller.isVerified ? key : undefined;
    },
    close() {
      clearInterval(evictionTimer);
      for (const { caller } of callers.values()) caller.client.close();
    },
  };
}
