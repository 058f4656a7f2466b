import { pathOf } from '@belay/api-paths';
import { BelayError, sleep } from '@belay/core';
import type { ApiRequest, CallOptions, Connection } from '../http/connection.ts';
import { describeTarget, type Target } from '../objects.ts';
import { isOutage } from '../http/retry-policy.ts';

export interface LogOptions extends CallOptions {
  readonly container: string;
  /** Go on until the container ends. */
  readonly follow?: boolean | undefined;
  readonly tailLines?: number | undefined;
  /** Any other of Kubernetes' options, such as `timestamps`. */
  readonly query?: ApiRequest['query'];
}

/** Characters by which a log is known again. */
const openingLength = 4096;

/**
 * After an outage it reads from the start again, and passes over what it has had. That would lose lines if
 * the start has moved, as that of a tail or of a rotated file does, so then it throws.
 */
export async function* readLog(
  connection: Connection,
  pod: Target,
  options: LogOptions,
): AsyncGenerator<string> {
  const { container, follow = false, tailLines } = options;
  const request = {
    ...options,
    path: pathOf(pod.resource, { ...pod, subresource: 'log' }),
    query: { ...options.query, container, follow: String(follow), tailLines: tailLines?.toString() },
    accept: '*/*',
    object: describeTarget(pod),
    // A container may have nothing to say for hours.
    silence: follow ? 0 : undefined,
  };
  let opening = '';
  for (let passedOn = 0; ;) {
    const pieces = await connection.retrying(() => connection.streamText(request), options);
    let read = 0;
    try {
      for await (const piece of pieces) {
        if (!piece.startsWith(opening.slice(read, read + piece.length))) break;
        const fresh = piece.slice(Math.max(passedOn - read, 0));
        opening += fresh.slice(0, openingLength - opening.length);
        read += piece.length;
        passedOn += fresh.length;
        if (fresh !== '') yield fresh;
      }
    } catch (error) {
      if (!isOutage(error)) throw error;
      await sleep(250, options.signal);
      continue;
    }
    if (read === passedOn) return;
    throw new BelayError('Unreachable', 'the log was cut off, and no longer starts where it did', {
      object: request.object,
      remedy: 'Read it again.',
    });
  }
}
