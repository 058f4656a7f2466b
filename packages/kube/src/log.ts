import { pathOf } from '@belay/api-paths';
import type { ApiRequest, CallOptions, Connection } from './connection.ts';
import { describeTarget, type Target } from './objects.ts';
import { isOutage } from './retry-policy.ts';

export interface LogOptions extends CallOptions {
  readonly container: string;
  /** Go on until the container ends. */
  readonly follow?: boolean | undefined;
  readonly tailLines?: number | undefined;
  /** Any other of Kubernetes' options, such as `timestamps`. */
  readonly query?: ApiRequest['query'];
}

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
  for (let passedOn = 0; ;) {
    let read = 0;
    try {
      for await (const piece of await connection.retrying(() => connection.streamText(request), options)) {
        const fresh = piece.slice(Math.max(passedOn - read, 0));
        read += piece.length;
        passedOn += fresh.length;
        if (fresh !== '') yield fresh;
      }
      return;
    } catch (error) {
      if (read === 0 || !isOutage(error)) throw error;
    }
  }
}
