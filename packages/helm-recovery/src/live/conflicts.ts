// Finds the fields that a server-side apply by Helm would be refused for.
import { mapConcurrently, type JsonObject } from '@belay/core';
import { ApiError } from '@belay/kube';
import { ignoreCode } from '../cluster/ignore.ts';
import { objectsIn } from '../manifests/manifest.ts';
import type { ReleaseId } from '../records/history.ts';
import { readsAtOnce } from './drift.ts';
import { dryRunApply } from './helm-dry-run.ts';
import { findLive, type RequestScope } from './objects.ts';

/** Each object in which the manifest would change a field of another writer, with who that is. Writes nothing. */
export async function findConflicts(
  scope: RequestScope,
  release: ReleaseId,
  manifest: string,
): Promise<string[]> {
  const conflicts = await mapConcurrently(objectsIn(manifest), readsAtOnce, (declared) =>
    conflictOf(scope, release, declared).catch(ignoreCode('GroupUnavailable')),
  );
  return conflicts.filter((conflict) => conflict !== undefined);
}

async function conflictOf(
  scope: RequestScope,
  release: ReleaseId,
  declared: JsonObject,
): Promise<string | undefined> {
  const found = await findLive(scope, declared);
  if (found === undefined) return undefined;
  try {
    await dryRunApply({ ...scope, calls: { ...scope.calls, onWarning: undefined } }, release, found);
    return undefined;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // Helm takes over what it wrote client-side. Any other refusal is left for Helm to meet.
    const others = [...error.reason.matchAll(/conflicts? with "([^"]+)"/g)]
      .map(([, manager = '']) => manager)
      .filter((manager) => manager !== 'helm');
    return others.length > 0 ? `${found.identity} (${[...new Set(others)].join(', ')})` : undefined;
  }
}
