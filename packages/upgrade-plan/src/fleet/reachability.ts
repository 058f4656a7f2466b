// Tells a cluster that is away from one that is at work, so that others need not wait for it.
import { BelayError, onAbort, setAlarm, sleep } from '@belay/core';
import type { HelmCluster } from '@belay/helm-recovery';

export interface Probe {
  /** A server that answers can be read. One must be ready to be upgraded. */
  readonly until: 'answering' | 'ready';
  /** For how many milliseconds it may fail before it counts as away. */
  readonly patience?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

const defaultPatience = 3000;
const probeInterval = 1000;
const longestSilence = 5000;

export function isAway(thrown: unknown): thrown is BelayError {
  return thrown instanceof BelayError && thrown.code === 'Unreachable';
}

/** Rejects with `Unreachable` if the API server is away, and with any other error that it answers. */
export async function expectAnswer(cluster: HelmCluster, probe: Probe): Promise<void> {
  const { until, patience = defaultPatience } = probe;
  probe.signal?.throwIfAborted();
  const stop = new AbortController();
  const leave = onAbort(probe.signal, (reason) => stop.abort(reason));
  let cancelAlarm: (() => void) | undefined;
  let outage: BelayError | undefined;
  const onRetry = ({ code, reason }: BelayError): void => {
    const cause = code === 'Unreachable' ? reason : `the API server is not ready: ${reason}`;
    const remedy = 'Run the same command again when it is back.';
    cancelAlarm ??= setAlarm(Date.now() + patience, () => {
      outage = new BelayError('Unreachable', cause, { remedy });
      stop.abort();
    });
  };
  const calls = { signal: stop.signal, onRetry };
  try {
    if (until === 'ready') await cluster.untilReady(calls);
    else await cluster.client.request({ ...calls, path: '/version', silence: longestSilence });
  } catch (error) {
    throw outage ?? error;
  } finally {
    cancelAlarm?.();
    leave();
  }
}

/** Resolves to the cause once the API server is away. Rejects only if aborted. */
export async function untilAway(cluster: HelmCluster, probe: Probe): Promise<BelayError> {
  for (;;) {
    await sleep(probeInterval, probe.signal);
    try {
      await expectAnswer(cluster, probe);
    } catch (error) {
      if (isAway(error)) return error;
    }
  }
}

/** For work that only reads, and would wait out an outage. Rejects with `Unreachable` instead. */
export async function unlessAway<T>(
  cluster: HelmCluster,
  probe: Probe,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  probe.signal?.throwIfAborted();
  const stop = new AbortController();
  const leave = onAbort(probe.signal, (reason) => stop.abort(reason));
  const away = untilAway(cluster, { ...probe, signal: stop.signal }).then((outage) => Promise.reject(outage));
  try {
    return await Promise.race([work(stop.signal), away]);
  } finally {
    leave();
    stop.abort();
  }
}
