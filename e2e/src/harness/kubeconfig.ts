import { writeFile } from 'node:fs/promises';
import { stringifyJson, type JsonObject } from '@belay/core';

/** Writes a private kubeconfig with one context, and gives its path. */
export async function writeKubeconfig(
  path: string,
  cluster: JsonObject,
  user: JsonObject = {},
): Promise<string> {
  const entries = {
    'current-context': 'test',
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'admin', user }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'admin', namespace: 'default' } }],
  };
  await writeFile(path, stringifyJson({ apiVersion: 'v1', kind: 'Config', ...entries }), { mode: 0o600 });
  return path;
}
