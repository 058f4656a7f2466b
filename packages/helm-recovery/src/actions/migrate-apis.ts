import { metadataOf, objectAt, type JsonObject } from '@belay/core';
import { ApiError } from '@belay/kube';
import type { ApiMigration } from '../live/api-migration.ts';
import { findLive, type RequestScope } from '../live/objects.ts';
import { identityOf } from '../manifests/manifest.ts';
import type { History } from '../records/history.ts';
import { objectNamespaceOf } from '../records/lineage.ts';
import type { ReleaseSession } from '../session/release-session.ts';
import { editRevision } from './edit-revision.ts';

/** Resolves to false when the record or an object has changed since it was read. */
export async function migrateApis(
  session: ReleaseSession,
  history: History,
  migration: ApiMigration,
): Promise<boolean> {
  const namespace = objectNamespaceOf(history);
  // Before the record, so that a run which is cut off here leaves the migration to be done.
  for (const object of migration.appliedObjects ?? []) {
    try {
      await session.request((scope) => restateOwnership({ ...scope, namespace }, object));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.status === 409) return false;
      // The server's message may quote the object, so only its reason code is shown.
      session.warn(
        `Helm's fields in ${identityOf(object, namespace)} could not be recorded in the new version (${error.statusReason || `HTTP ${error.status}`}), so the next upgrade may leave a field that the chart has dropped. Check it then.`,
      );
    }
  }
  return editRevision(session, history, migration);
}

/**
 * The server forgets who applied a field in a version that it no longer serves, and so would never remove that field.
 * This records Helm's fields in the new version. Nothing but `managedFields` changes.
 */
async function restateOwnership(scope: RequestScope, declared: JsonObject): Promise<void> {
  const { client, calls } = scope;
  const found = await findLive(scope, declared);
  if (found === undefined) return;
  const { managedFields = [], resourceVersion } = found.live.metadata;
  const own = managedFields.find(
    ({ manager = '', operation }) => operation === 'Apply' && /helm/i.test(manager),
  );
  if (own?.apiVersion === declared.apiVersion) return;

  const fieldManager = own?.manager ?? 'helm';
  const query = { fieldManager, force: 'true', dryRun: 'All' };
  const metadata = { ...objectAt(declared.metadata), namespace: found.live.metadata.namespace };
  const applied = await client.patch(found.target, 'apply', { ...declared, metadata }, { ...calls, query });
  const restated = (metadataOf(applied).managedFields ?? []).filter(
    ({ manager }) => manager === fieldManager,
  );
  const entries = [...managedFields.filter(({ manager }) => manager !== fieldManager), ...restated];
  await client.patch(found.target, 'merge', { metadata: { resourceVersion, managedFields: entries } }, calls);
}
