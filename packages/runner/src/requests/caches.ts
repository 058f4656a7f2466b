// The ConfigMaps that hold the entries of `memoize`. Each is in its workflow's namespace.
import { BelayError, labelOf, textAt, type KubeObject } from '@belay/core';
import { describeTarget, hasStatus, type CallOptions, type KubeClient, type Target } from '@belay/kube';
import { configMapTypeLabel } from '@belay/workflow';

interface CacheKey {
  readonly namespace: string | undefined;
  readonly cacheName: string;
  readonly key: string;
}

export async function readCache(
  client: KubeClient,
  where: CacheKey,
  calls: CallOptions,
): Promise<string | undefined> {
  return textAt(await findCache(client, await targetOf(client, where, calls), calls), 'data', where.key);
}

export async function writeCache(
  client: KubeClient,
  where: CacheKey & { readonly entry: string },
  calls: CallOptions,
): Promise<void> {
  const target = await targetOf(client, where, calls);
  const data = { [where.key]: where.entry };
  const metadata = { name: target.name, labels: { [configMapTypeLabel]: 'Cache' } };
  for (;;) {
    const found = await findCache(client, target, calls);
    try {
      // The UID keeps the patch from reaching another ConfigMap that has taken the name meanwhile.
      if (found) await client.patch(target, 'merge', { metadata: { uid: found.metadata.uid }, data }, calls);
      else await client.create(target, { apiVersion: 'v1', kind: 'ConfigMap', metadata, data }, calls);
      return;
    } catch (error) {
      if (!hasStatus(error, found ? 404 : 409)) throw error;
    }
  }
}

/** Without the label, anyone who may submit a workflow could read and write any ConfigMap with the controller's rights. */
async function findCache(
  client: KubeClient,
  target: Target,
  calls: CallOptions,
): Promise<KubeObject | undefined> {
  const found = await client.find(target, calls);
  if (found === undefined || labelOf(found, configMapTypeLabel) === 'Cache') return found;
  throw new BelayError('InvalidWorkflow', 'it is not marked as a cache', {
    object: describeTarget(target),
    remedy: `Give it the label ${configMapTypeLabel}: Cache, or name another.`,
  });
}

async function targetOf(
  client: KubeClient,
  { namespace, cacheName: name }: CacheKey,
  calls: CallOptions,
): Promise<Target> {
  return { resource: await client.discovery.resolveKind('v1', 'ConfigMap', calls), namespace, name };
}
