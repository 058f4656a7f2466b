import { BelayError, errorCodes, messageOf } from '@belay/core';
import { ApiError } from '@belay/kube';

/** The server's own no. */
export class Refusal extends BelayError {
  readonly status: number;

  constructor(status: number, reason: string, remedy?: string) {
    super('ApiRefused', reason, { remedy });
    this.status = status;
  }
}

/** gRPC's code for each HTTP status, since Argo's clients go by that. */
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

const statuses: Partial<Record<BelayError['code'], number>> = {
  NoSuchRelease: 404,
  UnknownKind: 501,
  TimedOut: 504,
  Unreachable: 503,
  UntrustedServer: 502,
  UnexpectedReply: 502,
  GroupUnavailable: 503,
  CredentialsFailed: 401,
};

export interface Failure {
  readonly status: number;
  readonly body: { readonly code: number; readonly message: string };
}

/** Anything thrown, in the shape of Argo Server's errors. */
export function failureOf(thrown: unknown): Failure {
  const status = statusOf(thrown);
  const code =
    thrown instanceof ApiError && thrown.statusReason === 'AlreadyExists'
      ? alreadyExists
      : (grpcCodes[status] ?? internal);
  // The client's remedy for a 401 is about kubeconfigs.
  if (thrown instanceof ApiError && status === 401)
    return {
      status,
      body: { code, message: 'Kubernetes does not accept these credentials. Sign in again.' },
    };
  return {
    status,
    body: { code, message: status === 500 ? BelayError.from(thrown).message : messageOf(thrown) },
  };
}

function statusOf(thrown: unknown): number {
  if (thrown instanceof Refusal || thrown instanceof ApiError)
    return thrown.status === 422 ? 400 : thrown.status;
  if (thrown instanceof BelayError) {
    if (thrown.cause instanceof ApiError) return statusOf(thrown.cause);
    return statuses[thrown.code] ?? (errorCodes[thrown.code] === 'input' ? 400 : 500);
  }
  // Fastify's own, such as that for a malformed URL.
  return thrown instanceof Error && 'statusCode' in thrown && typeof thrown.statusCode === 'number'
    ? thrown.statusCode
    : 500;
}
