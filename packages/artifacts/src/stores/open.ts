import { BelayError } from '@belay/core';
import { artifactKeyOf, hasStore, type Artifact } from '@belay/workflow';
import { explain } from '../failures.ts';
import type { ObjectStore, StoreAccess } from './store.ts';

/** Calls `work` with the artifact's store and key. Whatever fails is reported as failing to `verb` that artifact. */
export async function withStore<T>(
  verb: string,
  artifact: Artifact,
  access: StoreAccess,
  work: (store: ObjectStore, key: string) => Promise<T>,
): Promise<T> {
  let store: ObjectStore | undefined;
  try {
    store = await open(artifact, access);
    return await work(store, artifactKeyOf(artifact));
  } catch (error) {
    access.signal.throwIfAborted();
    throw explain(error, verb, artifact);
  } finally {
    if (store !== access.local) await store?.close?.();
  }
}

/** Each SDK is loaded only by a process that needs it. */
async function open(artifact: Artifact, access: StoreAccess): Promise<ObjectStore> {
  const { s3, oss, gcs, azure, artifactory, http } = artifact;
  if (!hasStore(artifact)) {
    if (access.local) return access.local;
    throw new BelayError('ArtifactFailed', 'the workflow has no artifact repository', {
      remedy:
        "Set artifactRepository in the controller's settings, or name one in spec.artifactRepositoryRef.",
    });
  }
  if (s3 ?? oss) return (await import('./s3.ts')).openS3(artifact, access);
  if (gcs) return (await import('./gcs.ts')).openGcs(gcs, access);
  if (azure) return (await import('./azure.ts')).openAzure(azure, access);
  const web = http ?? (artifactory && { url: artifactory.url, auth: { basicAuth: artifactory } });
  if (web) return (await import('./http.ts')).openHttp(web, access);
  throw new BelayError('ArtifactFailed', 'a git repository can only be cloned into a container', {
    remedy: 'Make it an input artifact with a path.',
  });
}
