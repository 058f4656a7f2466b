import { BelayError } from '@belay/core';
import { hasStatus, type CallOptions } from '@belay/kube';
import { backUp } from '../records/backup.ts';
import { recordsIn, type History } from '../records/history.ts';
import { withBody, type RecordEdit } from '../records/revision.ts';
import type { ReleaseSession } from '../session/release-session.ts';

/**
 * Backs the record up, then writes it unless it has changed since it was read. Resolves to false when it has, which
 * may also be this write's own doing after a lost reply: read it again and see.
 */
export async function editRevision(
  session: ReleaseSession,
  history: History,
  { revision, body }: RecordEdit,
  ownCalls?: CallOptions,
): Promise<boolean> {
  const { cluster } = session;
  let backup = '';
  const write = async ({ calls }: { calls: CallOptions }): Promise<boolean> => {
    backup = await backUp(cluster, history, revision);
    const records = await recordsIn(cluster, history.driver, history.namespace, calls);
    const target = { ...records, name: revision.objectName };
    try {
      await cluster.client.replace(target, withBody(revision, body), calls);
      return true;
    } catch (error) {
      if (hasStatus(error, 404, 409)) return false;
      if (!hasStatus(error, 403)) throw error;
      const remedy = `Get the right to update ${records.resource.plural} in ${history.namespace}.`;
      throw new BelayError('ApiRefused', error.reason, { object: error.object, remedy, cause: error });
    }
  };
  const written = await (ownCalls ? write({ calls: ownCalls }) : session.request(write));
  session.changed = true;
  session.backups.push(backup);
  session.say(`backed up revision ${revision.number} to ${backup}`);
  return written;
}
