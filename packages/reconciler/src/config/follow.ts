import { BelayError, objectAt, type KubeObject } from '@belay/core';
import { describeTarget, type KubeClient } from '@belay/kube';
import type { Log } from '../reporting/telemetry.ts';
import { readConfig, type Config } from './config.ts';

interface ConfigSource {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly name: string;
  readonly log: Log;
  readonly signal: AbortSignal;
}

/** Reads the ConfigMap, and resolves to a getter for its latest valid settings. Rejects if it is missing or broken. */
export async function followConfig(source: ConfigSource): Promise<() => Config> {
  const { client, namespace, name, log, signal } = source;
  const resource = await client.discovery.resolveKind('v1', 'ConfigMap', { signal });
  const target = { resource, namespace, name };
  const configMap = describeTarget(target);
  const read = (object: KubeObject): Config => {
    try {
      const { config, warnings } = readConfig(objectAt(object, 'data') ?? {});
      for (const warning of warnings) log.warn({ configMap }, warning);
      return config;
    } catch (error) {
      throw BelayError.from(error).about(configMap);
    }
  };
  const from = await client.find(target, { signal });
  if (from === undefined)
    throw new BelayError('Usage', 'it does not exist', {
      object: configMap,
      remedy: 'Create it, or leave --configmap out.',
    });
  const first = read(from);
  let [current, version] = [first, from.metadata.resourceVersion];

  const follow = async (): Promise<void> => {
    for await (const object of client.follow(target, { from, signal })) {
      if (object === undefined || object.metadata.resourceVersion === version) continue;
      version = object.metadata.resourceVersion;
      try {
        current = read(object);
        if (current.instanceID === first.instanceID && current.namespace === first.namespace)
          log.info({ configMap }, 'settings read again');
        else log.warn({ configMap }, 'instanceID and namespace take effect only after a restart');
      } catch (error) {
        log.error({ configMap }, `keeping the last good settings: ${BelayError.from(error).reason}`);
      }
    }
  };
  follow().catch((error: unknown) => {
    if (!signal.aborted)
      log.error({ configMap }, `changes will not be seen until a restart: ${BelayError.from(error).reason}`);
  });
  return () => current;
}
