// The objects that a HelmRelease refers to: those in the given files, or else the cluster's.
import { BelayError, metadataOf, textAt, type JsonObject } from '@belay/core';
import { ignoreCode, type HelmCluster } from '@belay/helm-recovery';

export type FindObject = (kind: string, namespace: string, name: string) => Promise<JsonObject | undefined>;

export function objectFinder(
  { client, namespace: fallback }: HelmCluster,
  files: readonly JsonObject[],
): FindObject {
  return async (kind, namespace, name) => {
    const written = files.find((object) => {
      const metadata = metadataOf(object);
      return object.kind === kind && metadata.name === name && (metadata.namespace ?? fallback) === namespace;
    });
    // Flux has put the plain text of an encrypted Secret in the cluster.
    if (written !== undefined && written.sops === undefined) return written;
    const type = kind === 'Secret' || kind === 'ConfigMap' ? kind : `${kind}.source.toolkit.fluxcd.io`;
    const resource = await client.discovery
      .resolveType(type, { retryMissesFor: 0 })
      .catch(ignoreCode('UnknownKind'));
    return resource && client.find({ resource, namespace, name });
  };
}

export function isHelmRelease(object: JsonObject): boolean {
  return (
    object.kind === 'HelmRelease' &&
    (textAt(object, 'apiVersion') ?? '').startsWith('helm.toolkit.fluxcd.io/')
  );
}

/** Of one namespace, or of all. */
export async function listHelmReleases(
  { client }: HelmCluster,
  namespace: string | undefined,
): Promise<JsonObject[]> {
  const resolving = client.discovery.resolveType('helmreleases.helm.toolkit.fluxcd.io', {
    retryMissesFor: 0,
  });
  const resource = await resolving.catch(ignoreCode('UnknownKind'));
  if (resource) return (await client.list({ resource, namespace })).items;
  throw new BelayError('UnknownKind', "the cluster does not serve Flux's HelmReleases", {
    remedy: 'Check the context, or give their manifests with --flux-file.',
  });
}
