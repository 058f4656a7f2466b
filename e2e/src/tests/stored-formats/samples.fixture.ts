// Belay 0.1.0 wrote the samples. Only the names of its host, server, folders and namespaces were replaced. Never remake them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { KubeClient } from '@belay/kube';

export const samplePath = (name: string) => join(import.meta.dirname, 'samples', name);

/** A sample of the namespace `shop` can be moved to another. */
export function readSample(name: string, namespace = 'shop') {
  return JSON.parse(readFileSync(samplePath(name), 'utf8').replaceAll(/\bshop\b/g, namespace));
}

/** Creates a sample's objects. The server gives each a new UID, so the references among them follow. */
export async function restore(client: KubeClient, items: readonly ReturnType<typeof readSample>[]) {
  const uids = new Map<string, string>();
  const renewed = (value: unknown) =>
    JSON.parse(JSON.stringify(value), (key, field) => (key === 'uid' ? (uids.get(field) ?? field) : field));
  const targetOf = async ({ apiVersion, kind, metadata }: (typeof items)[number]) => ({
    resource: await client.discovery.resolveKind(apiVersion, kind),
    namespace: metadata.namespace,
    name: metadata.name,
  });
  const restored = [];
  for (const item of items) {
    const { uid, creationTimestamp: _created, ...metadata } = item.metadata;
    // Helm 4 changes only the fields that it owns.
    const query = { fieldManager: 'helm' };
    const made = Object(
      await client.patch(await targetOf(item), 'apply', renewed({ ...item, metadata }), { query }),
    );
    uids.set(uid, made.metadata.uid);
    restored.push(made);
  }
  for (const item of items.filter(({ status }) => status?.active?.length > 0))
    await client.patch(await targetOf(item), 'merge', renewed({ status: item.status }));
  return restored;
}
