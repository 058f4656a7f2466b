import type { CallOptions } from '@belay/kube';
import { editRecord, type Edit } from '../records/edit.ts';
import type { History } from '../records/history.ts';
import type { ReleaseSession } from '../session/release-session.ts';

/** Backs the record up and writes it. Resolves to false when it has changed since it was read. */
export async function editRevision(
  session: ReleaseSession,
  history: History,
  edit: Edit,
  ownCalls?: CallOptions,
): Promise<boolean> {
  const { written, backup } = await (ownCalls
    ? editRecord(session.cluster, history, edit, ownCalls)
    : session.request(({ calls }) => editRecord(session.cluster, history, edit, calls)));
  session.changed = true;
  session.backups.push(backup);
  session.say(`backed up revision ${edit.revision.number} to ${backup}`);
  return written;
}
