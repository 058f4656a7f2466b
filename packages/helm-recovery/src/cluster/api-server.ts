import { BelayError, sleep } from '@belay/core';
import { hasStatus, type CallOptions, type KubeClient } from '@belay/kube';

const probeInterval = 250;
/** Behind a load balancer, or just after a start, one good answer says little. */
const answersInARow = 3;

/**
 * Waits for as long as it takes, and resolves to whether it had to wait. It asks `/readyz`: Helm asks only `/version`,
 * which answers well before the server is ready.
 */
export async function untilServerReady(
  client: KubeClient,
  { signal, onRetry }: CallOptions,
): Promise<boolean> {
  let wasAway = false;
  let streak = 0;
  const noteTrouble = (error: BelayError): void => {
    [wasAway, streak] = [true, 0];
    onRetry?.(error);
  };
  for (;;) {
    try {
      const calls = { signal, onRetry: noteTrouble, patient: true };
      await client.retrying(() => probe(client, signal), calls);
    } catch (error) {
      // The signal's own reason may be such an error.
      if (BelayError.from(error).code === 'Unreachable' && !signal?.aborted) continue;
      if (!hidesReadyz(error)) throw error;
    }
    if (!wasAway || ++streak >= answersInARow) return wasAway;
    await sleep(probeInterval, signal);
  }
}

/** Resolves, once `work` is done, to its result and to whether the server was away meanwhile. */
export async function watchForOutage<T>(
  client: KubeClient,
  work: Promise<T>,
): Promise<{ result: T; outage: boolean }> {
  const done = new AbortController();
  let outage = false;
  const watch = async (): Promise<void> => {
    while (!outage) {
      await sleep(2 * probeInterval, done.signal);
      outage = await probe(client, done.signal).then(
        () => false,
        (error: unknown) => !done.signal.aborted && !hidesReadyz(error),
      );
    }
  };
  watch().catch(() => {});
  const result = await work.finally(() => done.abort());
  return { result, outage };
}

function probe(client: KubeClient, signal: AbortSignal | undefined): Promise<unknown> {
  return client.request({ path: '/readyz', once: true, silence: 5000, signal });
}

/** A gateway or a strict role may hide `/readyz`. Any answer then counts as ready. */
function hidesReadyz(error: unknown): boolean {
  return hasStatus(error, 403, 404);
}
