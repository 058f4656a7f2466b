// Which failures of a store are tried again, and how the others are reported.
import { backoff, BelayError, messageOf, sleep, systemCodeOf } from '@belay/core';
import type { Artifact } from '@belay/workflow';
import { describeLocation } from './stores/address.ts';

/** About a minute in all, which outlasts the restart of a store. */
const maxRetries = 9;
const delays = { initial: 250, max: 15_000 };

const networkCodes =
  /^(ECONN\w+|ETIMEDOUT|EPIPE|EAI_AGAIN|ENOTFOUND|E(HOST|NET)UNREACH|UND_ERR_(SOCKET|\w+_TIMEOUT|RES_CONTENT_LENGTH_MISMATCH)|ERR_STREAM_PREMATURE_CLOSE|ERR_HTTP2_\w+|REQUEST_SEND_ERROR)$/;

/** An answer of a server for which there is no SDK. */
export class HttpStatusError extends Error {
  readonly statusCode: number;

  constructor(statusCode: number) {
    super(`got HTTP ${statusCode}`);
    this.statusCode = statusCode;
  }
}

/** Each SDK has its own place for it. */
export function httpStatusOf(error: unknown): number | undefined {
  const field = (holder: unknown, name: string): unknown =>
    typeof holder === 'object' && holder !== null ? Reflect.get(holder, name) : undefined;
  const places = [
    field(field(error, '$metadata'), 'httpStatusCode'),
    field(error, 'statusCode'),
    field(error, 'status'),
    field(error, 'code'),
  ];
  return places.find((value): value is number => typeof value === 'number' && value >= 300);
}

/** For `catch`: a 404 becomes undefined. */
export function unlessNotFound(error: unknown): undefined {
  if (httpStatusOf(error) !== 404) throw error;
}

/** For `catch`, where credentials that may only write are enough. */
export function unlessForbidden(error: unknown): undefined {
  if (httpStatusOf(error) !== 403) throw error;
}

export function isTransient(error: unknown): boolean {
  if (error instanceof BelayError)
    return error.code === 'Unreachable' || (error.code === 'RequestFailed' && isTransient(error.cause));
  const status = httpStatusOf(error);
  if (status !== undefined)
    return status === 408 || status === 429 || (status >= 500 && status !== 501 && status !== 507);
  return networkCodes.test(systemCodeOf(error) ?? '') || (error instanceof Error && isTransient(error.cause));
}

/** What it gives up with is not transient, so a call inside another does not multiply the tries. */
export async function retrying<T>(signal: AbortSignal, attempt: () => Promise<T>): Promise<T> {
  for (let retries = 0; ; retries++) {
    try {
      return await attempt();
    } catch (error) {
      if (signal.aborted || !isTransient(error)) throw error;
      if (retries === maxRetries)
        throw new BelayError('ArtifactFailed', `${reasonOf(error)}, in ${retries + 1} tries`, {
          remedy: 'Check that the store is up, and that pods can reach it.',
        });
      await sleep(backoff(retries, delays), signal);
    }
  }
}

export function explain(error: unknown, verb: string, artifact: Artifact): BelayError {
  const reason = `cannot ${verb} the artifact '${artifact.name}' (${describeLocation(artifact)}): ${reasonOf(error)}`;
  return new BelayError('ArtifactFailed', reason, { remedy: remedyFor(error), cause: error });
}

function reasonOf(error: unknown): string {
  if (error instanceof BelayError)
    return error.object?.startsWith('Secret ') ? `${error.object}: ${error.reason}` : error.reason;
  // After its first line, a message of Azure's has only ids and times.
  return messageOf(error).split('\n')[0]?.slice(0, 300) || (systemCodeOf(error) ?? 'no answer');
}

function remedyFor(error: unknown): string | undefined {
  if (error instanceof BelayError) return error.remedy;
  const [status, code = ''] = [httpStatusOf(error), systemCodeOf(error)];
  if (status === 401 || status === 403) return 'Check its credentials, and that they have this right.';
  if (status === 404) return 'Check that the bucket exists, and its name.';
  if (code === 'ENOSPC') return 'Give the pod more storage.';
  if (/^E(ACCES|PERM|ROFS)$/.test(code)) return 'Let the pod write there, as with securityContext.fsGroup.';
  return 'Check its address and settings.';
}
