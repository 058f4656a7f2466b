// The two ways in which a request comes to act as someone.
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { TLSSocket } from 'node:tls';
import type { Access, Endpoint } from '@belay/kube';
import { Caller } from './caller.ts';
import { limits } from './limits.ts';
import { Refusal } from './refusals.ts';

export interface Gate {
  /** Throws for a request that may get nothing, not even the page. */
  screen(request: IncomingMessage): void;
  /** Throws 401 when there is no token, or one that is wrong on its face. */
  admit(authorization: string | undefined): Caller;
  /** A name for the holder of a token that has worked before. */
  recognise(authorization: string | undefined): string | undefined;
  /** The token that a one-time code stands for. */
  redeem?(code: string): string;
  close(): void;
}

const idleMilliseconds = 60_000;

function tokenIn(authorization: string | undefined): string | undefined {
  return /^Bearer +([!-~]+) *$/i.exec(authorization ?? '')?.[1];
}

function digestOf(text: string | undefined): Buffer {
  return createHash('sha256')
    .update(text ?? '')
    .digest();
}

export interface TokenOptions {
  /** Whether tokens may cross a network in plain HTTP. */
  readonly insecure?: boolean | undefined;
}

/** Each request is made with its own bearer token. Of ours it takes only the server's address, authority and proxy. */
export function bearerTokens(endpoint: Endpoint, { insecure = false }: TokenOptions = {}): Gate {
  /** By the token's digest, from the one that was used longest ago. */
  const callers = new Map<string, { readonly caller: Caller; readonly usedAt: number }>();
  const keyOf = (token: string | undefined): string => digestOf(token).toString('hex');
  const closeIdle = (isDue: (usedAt: number) => boolean): void => {
    for (const [key, { caller, usedAt }] of callers) {
      if (caller.requests > 0 || !isDue(usedAt)) continue;
      callers.delete(key);
      caller.client.close();
    }
  };
  const sweeper = setInterval(
    () => closeIdle((usedAt) => Date.now() - usedAt > idleMilliseconds),
    idleMilliseconds,
  ).unref();
  return {
    screen({ socket }) {
      // Such as kubectl proxy, which would lend its own rights to every caller.
      if (!endpoint.server.startsWith('https:'))
        throw new Refusal(501, 'the API is off, since the controller reaches Kubernetes without HTTPS');
      const isLocal = /^(::1$|(::ffff:)?127\.)/.test(socket.localAddress ?? '');
      if (insecure || isLocal || socket instanceof TLSSocket) return;
      throw new Refusal(
        403,
        'the API is not served in plain HTTP over a network',
        'Give the controller --tls-cert and --tls-key, or --insecure behind a proxy that has TLS.',
      );
    },
    admit(authorization) {
      const token = tokenIn(authorization);
      if (token === undefined)
        throw new Refusal(
          401,
          'token not valid or missing',
          "Send a Kubernetes token as 'Authorization: Bearer TOKEN'.",
        );
      const key = keyOf(token);
      let caller = callers.get(key)?.caller;
      callers.delete(key);
      if (callers.size >= limits.callers) closeIdle(() => callers.size >= limits.callers);
      if (caller === undefined && callers.size >= limits.callers)
        throw new Refusal(
          429,
          `${limits.callers} callers are being served, which is the limit`,
          'Try again later.',
        );
      caller ??= new Caller({
        endpoint,
        namespace: 'default',
        obtainCredential: async () => ({ authorization: `Bearer ${token}` }),
      });
      callers.set(key, { caller, usedAt: Date.now() });
      return caller;
    },
    recognise(authorization) {
      const key = keyOf(tokenIn(authorization));
      return callers.get(key)?.caller.isKnown ? key : undefined;
    },
    close() {
      clearInterval(sweeper);
      for (const { caller } of callers.values()) caller.client.close();
    },
  };
}

/**
 * Every request acts as the one user, so it must prove that it comes from them: by this run's secret, and by a Host
 * and an Origin that no other site in their browser can send. `code` gives the secret once, so that a link need not.
 */
export function oneUser(access: Access): Gate & { readonly secret: string; readonly code: string } {
  const caller = new Caller(access);
  const [secret, code] = [randomBytes(24).toString('base64url'), randomBytes(24).toString('base64url')];
  const isSecret = (authorization: string | undefined): boolean =>
    timingSafeEqual(digestOf(tokenIn(authorization)), digestOf(secret));
  let isRedeemed = false;
  return {
    secret,
    code,
    screen({ headers: { host, origin }, socket }) {
      const hosts = ['127.0.0.1', 'localhost'].map(
        (name) => new URL(`http://${name}:${socket.localPort}`).host,
      );
      if (!hosts.includes(host ?? ''))
        throw new Refusal(403, 'the Host is not this machine', `Open http://${hosts[0]}.`);
      if (origin !== undefined && origin !== `http://${host}`)
        throw new Refusal(403, 'requests from other sites are refused');
    },
    admit(authorization) {
      if (isSecret(authorization)) return caller;
      throw new Refusal(401, 'the secret is wrong or missing', 'Use the one that belay dashboard printed.');
    },
    recognise: (authorization) => (isSecret(authorization) ? 'user' : undefined),
    redeem(given) {
      if (isRedeemed || !timingSafeEqual(digestOf(given), digestOf(code)))
        throw new Refusal(
          401,
          'this link works only once',
          'Sign in with the secret that belay dashboard printed.',
        );
      isRedeemed = true;
      return secret;
    },
    close: () => caller.client.close(),
  };
}
