import { createHash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { Caller } from './caller.ts';

/** Decides which Kubernetes identity a request acts as. */
export interface Authenticator {
  /** Throws if the way in which the request arrived rules out any answer, even the dashboard's files. */
  checkConnection(request: IncomingMessage): void;
  /** Throws 401 if the token is missing, or can be rejected without asking Kubernetes. */
  authenticate(authorization: string | undefined): Caller;
  /** Identifies the holder of a token that has worked before. Undefined for any other token. */
  rateLimitKey(authorization: string | undefined): string | undefined;
  /** Exchanges a one-time code for a token. */
  redeemCode?(code: string): string;
  close(): void;
}

export function bearerTokenIn(authorization: string | undefined): string | undefined {
  return /^Bearer +([!-~]+) *$/i.exec(authorization ?? '')?.[1];
}

export function sha256(text = ''): Buffer {
  return createHash('sha256').update(text).digest();
}
