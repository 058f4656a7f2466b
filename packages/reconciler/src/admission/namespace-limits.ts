import type { BelayError } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import type { Dependencies } from '../dependencies.ts';
import { keyOf, MetadataCache } from '../metadata-cache.ts';
import type { Log } from '../reporting/telemetry.ts';
import { retryUntilAborted } from '../retry.ts';
import { parallelismLabel } from './postpone.ts';

/** Resolves once the namespaces with a limit of their own are known, or cannot be. */
export async function watchNamespaceLimits(
  client: KubeClient,
  log: Log,
  signal: AbortSignal,
): Promise<Dependencies['namespaceLabels']> {
  const resource = await retryUntilAborted(
    () => client.discovery.resolveKind('v1', 'Namespace', { signal }),
    ({ message }) => {
      log.error({ cause: message }, 'cannot find namespaces; trying again');
      return 2000;
    },
    signal,
  );
  if (resource === undefined) return () => undefined;
  const cache = new MetadataCache();
  await new Promise<void>((resolve) => {
    let isLogged = false;
    const onError = ({ message }: BelayError): number => {
      const warning = `the label ${parallelismLabel} has no effect until the controller may list and watch namespaces`;
      if (!isLogged) log.warn({ cause: message }, warning);
      isLogged = true;
      resolve();
      return 60_000;
    };
    void cache.sync().then(resolve);
    const source = { client, collection: { resource }, labelSelector: parallelismLabel, signal, onError };
    void cache.run(source).then(resolve);
  });
  return (name) => cache.entries.get(keyOf({ resource, name }))?.labels;
}
