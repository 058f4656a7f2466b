import { BelayError, messageOf, systemCodeOf, textAt, type Json } from '@belay/core';

/** The API server answered, and the answer was no. */
export class ApiError extends BelayError {
  override readonly name = 'ApiError';
  readonly status: number;
  /** Kubernetes' word for it, such as `AlreadyExists`; empty when the answer was not a Status. */
  readonly statusReason: string;
  /** A 404 for a path that the server does not serve at all, rather than for a missing object. */
  readonly pathUnknown: boolean;
  /** Milliseconds that the server asked us to stay away. */
  readonly retryAfter: number | undefined;

  constructor(status: number, body: Json, { object, retryAfter, censor }: Circumstances = {}) {
    const statusReason = textAt(body, 'reason') ?? '';
    const said = textAt(body, 'message') ?? (typeof body === 'string' ? body.trim().slice(0, 200) : '');
    const message = censor?.(said) ?? said;
    super('ApiRefused', `Error from server (${statusReason || `HTTP ${status}`}): ${message}`, {
      object,
      remedy: remedies[statusReason],
    });
    this.status = status;
    this.statusReason = statusReason;
    this.pathUnknown =
      status === 404 &&
      (!textAt(body, 'details', 'name') || said.includes('could not find the requested resource'));
    this.retryAfter = retryAfter;
  }
}

interface Circumstances {
  readonly object?: string | undefined;
  readonly retryAfter?: number | undefined;
  /** Takes out of the server's message what must not be shown. */
  readonly censor?: ((message: string) => string) | undefined;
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
    return new BelayError(
      'InvalidKubeconfig',
      'a token or user name holds a character that HTTP cannot carry',
      {
        remedy: 'Look for a line break in it.',
      },
    );
  }
  return new BelayError('Unreachable', `cannot reach the API server: ${reason}`, {
    object: server,
    remedy: 'Check that the cluster is running and that this is the right context.',
    cause,
  });
}
