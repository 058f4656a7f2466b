import type { KubeObject } from '@belay/core';
import { holdingData } from '../cleanup/data-guard.ts';
import { immutableObjects } from '../helm/failure.ts';
import { creationTime, deleteLive, findAllLive, isKept, isOwnedBy } from '../live/objects.ts';
import { objectsIn } from '../manifests/manifest.ts';
import type { ReleaseId } from '../records/history.ts';
import { needsInstall, unfinishedRevisions } from '../records/lineage.ts';
import type { Revision } from '../records/revision.ts';
import { isSecret } from '../redaction/secret-values.ts';
import type { ReleaseSession } from '../session/release-session.ts';

/**
 * Under `--atomic`, Helm would have uninstalled a failed install, and so would meet none of its objects again. This
 * deletes those that the error says cannot be changed, unless they hold data. Resolves to whether there were any.
 */
export async function deleteImmutable(session: ReleaseSession, error: string): Promise<boolean> {
  const history = await session.history();
  const [first] = unfinishedRevisions(history);
  if (!needsInstall(history) || first === undefined) return false;
  return session.request(async (scope) => {
    let deleted = false;
    for (const { kind, name } of immutableObjects(error)) {
      const declared = objectsIn(history.revisions.at(-1)?.manifest ?? '', (api) => api.kind === kind);
      const found = (await findAllLive(scope, declared)).find(({ target }) => target.name === name);
      if (found === undefined || !mayRecreate(found.live, history, first)) continue;
      if ((await holdingData(scope, [found])).length > 0) continue;
      await deleteLive(scope, found);
      session.say(`deleted ${found.identity}, which the failed install made and which cannot be changed`);
      deleted = true;
    }
    return deleted;
  });
}

/** Only what the failed install itself created, and never a Secret. */
export function mayRecreate(live: KubeObject, release: ReleaseId, install: Revision): boolean {
  const isItsOwn = isOwnedBy(live, release) && creationTime(live) >= install.createdAt;
  return isItsOwn && !isKept(live) && !isSecret(live);
}
