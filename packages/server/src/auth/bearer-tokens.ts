import { TLSSocket } from 'node:tls';
import type { Credential, Endpoint } from '@belay/kube';
import { HttpError } from '../http/errors.ts';
import { bearerTokenIn, sha256, type Authenticator } from './authenticator.ts';
import { CallerCache } from './caller-cache.ts';
import { Caller } from './caller.ts';

/**
 * Each request goes to Kubernetes with its own bearer token, and takes only the address, authority and proxy from
 * `endpoint`. `insecure` lets tokens cross a network in plain HTTP.
 */
export function bearerTokens(endpoint: Endpoint, { insecure = false } = {}): Authenticator {
  const callers = new CallerCache();
  const keyOf = (token: string | undefined): string => sha256(token).toString('hex');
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
      const obtainCredential = async (): Promise<Credential> => ({ authorization: `Bearer ${token}` });
      return callers.use(
        keyOf(token),
        () => new Caller({ endpoint, namespace: 'default', obtainCredential }),
      );
    },
    rateLimitKey(authorization) {
      const key = keyOf(bearerTokenIn(authorization));
      return callers.peek(key)?.isVerified ? key : undefined;
    },
    close: () => callers.close(),
  };
}
