import { BelayError, textAt, type JsonObject } from '@belay/core';
import type { CallOptions, KubeClient, Target } from '@belay/kube';
import { apiOf, identityOf, objectsIn, type Api } from '../records/manifest.ts';

/** Where and how to look for a release's objects. */
export interface Site {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly calls: CallOptions;
}

/** Where a manifest's object lives; undefined when the cluster does not serve its kind. */
export async function targetOf(
  { client, namespace, calls }: Site,
  object: JsonObject,
): Promise<Target | undefined> {
  const { apiVersion, kind } = apiOf(object);
  const name = textAt(object, 'metadata', 'name');
  try {
    const resource = await client.discovery.resolveKind(apiVersion, kind, { ...calls, patience: 0 });
    return name
      ? { resource, name, namespace: textAt(object, 'metadata', 'namespace') || namespace }
      : undefined;
  } catch (error) {
    if (error instanceof BelayError && error.code === 'UnknownKind') return undefined;
    throw error;
  }
}

export async function findLive(site: Site, object: JsonObject): Promise<JsonObject | undefined> {
  const target = await targetOf(site, object);
  return target && site.client.find(target, site.calls);
}

/** The live objects that only the first manifest has, and that Helm has not been told to keep. */
export async function onlyIn(
  site: Site,
  [manifest, other]: readonly [string, string],
  wanted?: (api: Api) => boolean,
): Promise<string[]> {
  if (manifest === other) return [];
  const identity = (object: JsonObject): string => identityOf(object, site.namespace);
  const shared = new Set(objectsIn(other, wanted).map(identity));
  const candidates = objectsIn(manifest, wanted).filter((object) => !shared.has(identity(object)));
  const live = await Promise.all(candidates.map((object) => findLive(site, object)));
  return candidates
    .filter(
      (_, index) =>
        live[index] && textAt(live[index], 'metadata', 'annotations', 'helm.sh/resource-policy') !== 'keep',
    )
    .map(identity);
}
