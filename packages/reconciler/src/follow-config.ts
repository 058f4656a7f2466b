import { BelayError, objectAt, type JsonObject } from '@belay/core';
import { describeTarget, versionOf, type KubeClient } from '@belay/kube';
import { readConfig, type Config } from './config.ts';
import type { Log } from './context.ts';

interface Source {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly name: string;
  readonly log: Log;
  readonly signal: AbortSignal;
}

/** Reads the ConfigMap, and resolves to a way to get its latest good content. Rejects if it is missing or broken. */
export async function followConfig({ client, namespace, name, log, signal }: Source): Promise<() => Config> {
  const target = {
    resource: await client.discovery.resolveKind('v1', 'ConfigMap', { signal }),
    namespace,
    name,
  };
  const configMap = describeTarget(target);
  const read = (object: JsonObject): Config => {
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
  let [current, version] = [first, versionOf(from)];

  const follow = async (): Promise<void> => {
    for await (const object of client.follow(target, { from, signal })) {
      if (object === undefined || versionOf(object) === version) continue;
      version = versionOf(object);
      try {
        current = read(object);
        const moved = current.instanceID !== first.instanceID || current.namespace !== first.namespace;
        log[moved ? 'warn' : 'info'](
          { configMap },
          moved ? 'instanceID and namespace take effect only after a restart' : 'settings read again',
        );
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
