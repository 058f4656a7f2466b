import { asLease, sleep, type LeaseObject } from '@belay/core';
import type { KubeClient, WriteOptions } from '../client.ts';
import { hasStatus } from '../http/api-error.ts';
import type { CallOptions } from '../http/connection.ts';
import type { Target } from '../objects.ts';
import { claimIn, heldBy, renewInterval, withDuration } from './record.ts';
import { blockingHolder, type ObservedHolder } from './takeover.ts';

const pollInterval = 250;

export interface LeaseOptions {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly name: string;
  readonly holder: string;
  readonly calls: CallOptions;
  /** Have the server check the write, and store nothing. */
  readonly dryRun?: boolean | undefined;
  /** How long others wait for a renewal. The default is ten. */
  readonly durationSeconds?: number | undefined;
  /** Milliseconds after sending its last renewal at which the holder gives up. Without this, an outage does not lose it. */
  readonly fenceAfter?: number | undefined;
  /** Called at each poll while someone else holds the Lease. It may throw to give up. */
  readonly onHeld: (holder: string, alive: boolean) => void;
}

/** Polls until the Lease may be taken, and writes the new holder into it. `sentAt` is by the monotonic clock. */
export async function acquire(
  target: Target,
  options: LeaseOptions,
): Promise<{ lease: LeaseObject; sentAt: number }> {
  const { client, holder } = options;
  const fenced = Boolean(options.fenceAfter);
  const empty = { metadata: { name: target.name } };
  let observed: ObservedHolder | undefined;
  const calls: WriteOptions = {
    ...options.calls,
    query: options.dryRun ? { dryRun: 'All' } : {},
    onRetry(error) {
      observed &&= { ...observed, waited: 0 };
      options.calls.onRetry?.(error);
    },
  };
  // Reads may work while writes do not, and then a live holder cannot renew either. Creating the Lease that
  // already exists goes all the way to storage, and changes nothing.
  const untilWritable = (): Promise<unknown> =>
    client
      .create(target, heldBy('', empty, undefined, client.serverTime()), calls)
      .catch((error: unknown) => {
        if (!hasStatus(error, 403, 409)) throw error;
      });
  for (;;) {
    const found = await client.find(target, { signal: calls.signal, onRetry: calls.onRetry });
    const lease = found && asLease(found);
    const serverTime = client.serverTime();
    const other = blockingHolder(lease, observed, {
      identity: holder,
      fenced,
      monotonicTime: performance.now(),
      serverTime,
    });
    if (other !== undefined) {
      observed = other;
      options.onHeld(other.identity, other.alive);
      if (!fenced && other.waited > 2 * renewInterval) await untilWritable();
      await sleep(pollInterval, calls.signal);
      observed = { ...observed, waited: observed.waited + pollInterval };
      continue;
    }
    try {
      const wanted = withDuration(
        heldBy(holder, lease ?? empty, claimIn(lease), serverTime),
        options.durationSeconds,
      );
      const sentAt = performance.now();
      const written = await (lease
        ? client.replace(target, wanted, calls)
        : client.create(target, wanted, calls));
      return { lease: asLease(written), sentAt };
    } catch (error) {
      if (!hasStatus(error, 409) && !(lease && hasStatus(error, 404))) throw error;
    }
  }
}
