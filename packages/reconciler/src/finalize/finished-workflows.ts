import type { BelayError } from '@belay/core';
import { completedLabel, cronStageLabel, instanceSelector } from '@belay/workflow';
import type { Dependencies } from '../dependencies.ts';
import { MetadataCache } from '../metadata-cache.ts';

const retryDelay = 2000;

/** Watches this controller's finished Workflows that match the selector, until the signal aborts. A CronWorkflow's run is left out until it is counted there. */
export function watchFinished(
  { client, workflows: collection, instanceId, log }: Dependencies,
  selector: string,
  signal: AbortSignal,
): MetadataCache {
  const cache = new MetadataCache();
  const labelSelector = [
    instanceSelector(instanceId),
    `${completedLabel}=true`,
    `!${cronStageLabel}`,
    selector,
  ].join();
  const onError = ({ message }: BelayError): number => {
    log.error({ cause: message }, 'cannot watch finished workflows; trying again');
    return retryDelay;
  };
  void cache.run({ client, collection, labelSelector, signal, onError });
  return cache;
}
