// The ConfigMaps that hold a workflow's parameters and the sizes of its semaphores.
import { BelayError, labelOf, textAt, type JsonObject } from '@belay/core';
import type { CallOptions, KubeClient, Target } from '@belay/kube';
import { configMapTypeLabel } from '@belay/workflow';
import type { LimitWatch } from './lock-table.ts';

export interface ConfigMapSource {
  readonly client: KubeClient;
  /** The ConfigMaps that a user gave as files, by name. They take precedence over the cluster's. */
  readonly given?: ReadonlyMap<string, JsonObject> | undefined;
}

/** Without the label, anyone who may submit a workflow could read any ConfigMap with the controller's rights. */
export async function readParameter(
  { client, given }: ConfigMapSource,
  { namespace, name, key }: { namespace: string | undefined; name: string; key: string },
  calls: CallOptions,
): Promise<string | undefined> {
  const found =
    given?.get(name) ?? (await client.find(await targetOf(client, { namespace, name }, calls), calls));
  if (found === undefined || labelOf(found, configMapTypeLabel) === 'Parameter')
    return textAt(found, 'data', key);
  throw new BelayError('InvalidWorkflow', 'it is not marked as holding parameters', {
    object: `ConfigMap ${namespace}/${name}`,
    remedy: `Give it the label ${configMapTypeLabel}: Parameter.`,
  });
}

export function semaphoresIn({ client, given }: ConfigMapSource): LimitWatch {
  return async ({ namespace, name, key }, onSize, signal) => {
    const report = (configMap: JsonObject | undefined): void => {
      const text = textAt(configMap, 'data', key)?.trim() ?? '';
      if (/^\d{1,9}$/.test(text)) return onSize(Number(text));
      const reason = configMap ? `its key '${key}' is not a whole number` : 'it does not exist';
      const details = { object: `ConfigMap ${namespace}/${name}`, remedy: "Put the semaphore's size there." };
      throw new BelayError('InvalidWorkflow', reason, details);
    };
    if (given?.has(name)) return report(given.get(name));
    const calls = { signal, retryForever: true };
    const target = await targetOf(client, { namespace, name }, calls);
    const from = await client.find(target, calls);
    report(from);
    for await (const configMap of client.follow(target, { ...calls, from })) report(configMap);
  };
}

async function targetOf(
  client: KubeClient,
  id: Omit<Target, 'resource'>,
  calls: CallOptions,
): Promise<Target> {
  return { ...id, resource: await client.discovery.resolveKind('v1', 'ConfigMap', calls) };
}
