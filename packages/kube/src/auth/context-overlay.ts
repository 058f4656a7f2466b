import { existsSync } from 'node:fs';
import type { JsonObject } from '@belay/core';
import { readKubeconfigFile } from './kubeconfig-file.ts';

/** A kubeconfig that, put before `paths`, makes their context current in this namespace. It holds no credential. */
export async function contextOverlay(
  paths: readonly string[],
  name: string,
  namespace: string,
): Promise<JsonObject> {
  const files = await Promise.all(paths.filter((path) => existsSync(path)).map(readKubeconfigFile));
  const found = files.flatMap(({ contexts }) => contexts).find((entry) => entry.name === name)?.context;
  const contexts = found ? [{ name, context: { cluster: found.cluster, user: found.user, namespace } }] : [];
  return { apiVersion: 'v1', kind: 'Config', 'current-context': name, contexts };
}
