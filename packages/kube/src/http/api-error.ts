import { BelayError, messageOf, systemCodeOf, textAt, type Json } from '@belay/core';

/** An error status from the API server. */
export class ApiError extends BelayError {
  override readonly name = 'ApiError';
  readonly status: number;
  /** The Status's `reason`, such as `AlreadyExists`; empty when the answer was not a Status. */
  readonly statusReason: string;
  /** A 404 for a path that the server does not serve at all, rather than for a missing object. */
  readonly pathUnknown: boolean;
  /** `Retry-After`, in milliseconds. */
  readonly retryAfter: number | undefined;

  constructor(status: number, body: Json, { object, retryAfter, redact }: ApiErrorDetails = {}) {
    const statusReason = textAt(body, 'reason') ?? '';
    const serverMessage =
      textAt(body, 'message') ?? (typeof body === 'string' ? body.trim().slice(0, 200) : '');
    const message = redact?.(serverMessage) ?? serverMessage;
    super('ApiRefused', `Error from server (${statusReason || `HTTP ${status}`}): ${message}`, {
      object,
      remedy: remedies[statusReason],
    });
    this.status = status;
    this.statusReason = statusReason;
    this.pathUnknown =
      status === 404 &&
      (!textAt(body, 'details', 'name') || serverMessage.includes('could not find the requested resource'));
    this.retryAfter = retryAfter;
  }
}

interface ApiErrorDetails {
  readonly object?: string | undefined;
  readonly retryAfter?: number | undefined;
  /** Removes secrets from the server's message. */
  readonly redact?: ((message: string) => string) | undefined;
}

const remedies: Readonly<Record<string, string>> = {
  Unauthorized: 'Sign in again, or check the credentials in the kubeconfig.',
  AlreadyExists: 'Use apply to update it, or generateName for a new one each time.',
  Invalid: 'Correct the field that the message names.',
  RequestEntityTooLarge: 'Make the object smaller.',
};

export function hasStatus(error: unknown, ...statuses: readonly number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

const untrusted = /CERT|^UNABLE_TO_|^ERR_TLS_|^ERR_SSL_|^ERR_OSSL_|^INVALID_(CA|PURPOSE)$|^EPROTO$/;

/** The error for a request that got no answer. */
export function connectionError(server: string, cause: unknown): BelayError {
  if (cause instanceof BelayError) return cause;
  const code = systemCodeOf(cause) ?? '';
  const reason = messageOf(cause).trim() || code;
  if (untrusted.test(code)) {
    return new BelayError('UntrustedServer', `TLS failed: ${reason}`, {
      object: server,
      remedy: "Check the kubeconfig's server address, certificate authority and client certificate.",
      cause,
    });
  }
  if (code === 'ERR_INVALID_CHAR') {
    const problem = 'a token or user name holds a character that HTTP cannot carry';
    return new BelayError('InvalidKubeconfig', problem, { remedy: 'Look for a line break in it.' });
  }
  return new BelayError('Unreachable', `cannot reach the API server: ${reason}`, {
    object: server,
    remedy: 'Check that the cluster is running and that this is the right context.',
    cause,
  });
}
