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

/** How much of a log's start is kept, to check after a reconnect that it is the same log. */
const prefixLength = 4096;

/**
 * After an outage it reads from the start again, and skips what it has yielded. That would lose lines if the start
 * has moved, as with a tail or a rotated file, so then it throws.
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
  let prefix = '';
  for (let yielded = 0; ;) {
    const pieces = await connection.retrying(() => connection.streamText(request), options);
    let read = 0;
    try {
      for await (const piece of pieces) {
        if (!piece.startsWith(prefix.slice(read, read + piece.length))) break;
        const fresh = piece.slice(Math.max(yielded - read, 0));
        prefix += fresh.slice(0, prefixLength - prefix.length);
        read += piece.length;
        yielded += fresh.length;
        if (fresh !== '') yield fresh;
      }
    } catch (error) {
      if (!isOutage(error)) throw error;
      await sleep(250, options.signal);
      continue;
    }
    if (read === yielded) return;
    throw new BelayError('Unreachable', 'the log was cut off, and no longer starts where it did', {
      object: request.object,
      remedy: 'Read it again.',
    });
  }
}
