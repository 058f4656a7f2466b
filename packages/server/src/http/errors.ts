import { BelayError, errorCodes, messageOf } from '@belay/core';
import { ApiError } from '@belay/kube';

/** An error that this server raises itself, with the HTTP status to answer. */
export class HttpError extends BelayError {
  readonly status: number;

  constructor(status: number, reason: string, remedy?: string) {
    super('ApiRefused', reason, { remedy });
    this.status = status;
  }
}

/** The gRPC code for each HTTP status. Argo's clients tell errors apart by it. */
const grpcCodes: Readonly<Record<number, number>> = {
  400: 3,
  401: 16,
  403: 7,
  404: 5,
  409: 10,
  410: 11,
  413: 8,
  429: 8,
  501: 12,
  502: 14,
  503: 14,
  504: 4,
};
const [alreadyExists, internal] = [6, 13];

const statusByErrorCode: Partial<Record<BelayError['code'], number>> = {
  NoSuchRelease: 404,
  UnknownKind: 501,
  TimedOut: 504,
  Unreachable: 503,
  UntrustedServer: 502,
  UnexpectedReply: 502,
  ArtifactFailed: 502,
  GroupUnavailable: 503,
  CredentialsFailed: 401,
};

export interface ErrorResponse {
  readonly status: number;
  readonly body: { readonly code: number; readonly message: string };
}

/** Turns anything thrown into an error as Argo Server would answer it. */
export function errorResponseOf(thrown: unknown): ErrorResponse {
  const status = statusOf(thrown);
  const code =
    thrown instanceof ApiError && thrown.statusReason === 'AlreadyExists'
      ? alreadyExists
      : (grpcCodes[status] ?? internal);
  let message = status === 500 ? BelayError.from(thrown).message : messageOf(thrown);
  // KubeClient's remedy for a 401 is about kubeconfigs, which the caller may not have.
  if (thrown instanceof ApiError && status === 401)
    message = 'Kubernetes does not accept these credentials. Sign in again.';
  return { status, body: { code, message } };
}

function statusOf(thrown: unknown): number {
  if (thrown instanceof HttpError || thrown instanceof ApiError)
    return thrown.status === 422 ? 400 : thrown.status;
  if (thrown instanceof BelayError) {
    if (thrown.cause instanceof ApiError) return statusOf(thrown.cause);
    return statusByErrorCode[thrown.code] ?? (errorCodes[thrown.code] === 'input' ? 400 : 500);
  }
  // Fastify's own errors, such as the one for a malformed URL, carry a status.
  return thrown instanceof Error && 'statusCode' in thrown && typeof thrown.statusCode === 'number'
    ? thrown.statusCode
    : 500;
}
