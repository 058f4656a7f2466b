import { fetchJson } from './http.ts';
import { poll } from './live.ts';
import * as schemas from './schemas.ts';

const [interval, timeout] = [2000, 6000];

/**
 * Keeps asking whether the cluster answers and accepts the caller. Other requests cannot tell: a stream may just be
 * quiet, and the server retries a read for half a minute.
 */
export function watchCluster(signal: AbortSignal): AsyncGenerator<schemas.Cluster> {
  const ask = (): Promise<schemas.Cluster> =>
    fetchJson('belay/v1/cluster', schemas.cluster, {
      signal: AbortSignal.any([signal, AbortSignal.timeout(timeout)]),
    });
  return poll(ask, signal, interval);
}
