import type { Artifact } from '@belay/workflow';
import { deleteOwned, isFolderName, namesIn, prefixOf } from './folder.ts';
import { withStore } from './stores/open.ts';
import { workflowOf, type StoreAccess } from './stores/store.ts';

/**
 * Deletes the artifact's objects that `owner` stored. What anyone else has put at or below its key stays. Resolves to
 * the number of those that have no owner, as when Argo stored them.
 */
export function deleteArtifact(artifact: Artifact, owner: string, access: StoreAccess): Promise<number> {
  const { signal } = access;
  return withStore('delete', artifact, access, async (store, key) => {
    const below = artifact.archive?.none ? await namesIn(store, key, signal) : [];
    const keys = [...(isFolderName(key) ? [] : [key]), ...below.map((name) => prefixOf(key) + name)];
    const owners = await deleteOwned(store, keys, (found) => workflowOf(found) === owner, signal);
    return owners.filter((found) => found === '').length;
  });
}
