import { holdingData } from '../cleanup/data.ts';
import { immutableObjects } from '../helm/failure.ts';
import { isSecret } from '../redaction/secret-values.ts';
import { needsInstall, unfinishedRevisions } from '../records/lineage.ts';
import { objectsIn } from '../manifests/manifest.ts';
import { createdAt, manifestOf } from '../records/revision.ts';
import { deleteLive, findLive, isKept, isOwnedBy, madeAt } from '../live/objects.ts';
import type { ReleaseSession } from '../session/release-session.ts';

/**
 * Under `--atomic`, Helm would have uninstalled a failed install, and so would meet none of its objects again. This
 * deletes those that the error says cannot be changed, unless they hold data. Resolves to whether there were any.
 */
export async function deleteImmutable(session: ReleaseSession, error: string): Promise<boolean> {
  const history = await session.history();
  const unfinished = unfinishedRevisions(history);
  if (!needsInstall(history) || unfinished[0] === undefined) return false;
  const since = createdAt(unfinished[0]);
  return session.survey(async (scope) => {
    let deleted = false;
    for (const { kind, name } of immutableObjects(error)) {
      const declared = objectsIn(manifestOf(unfinished.at(-1)), (api) => api.kind === kind);
      const found = (await Promise.all(declared.map((object) => findLive(scope, object)))).find(
        (object) => object?.target.name === name,
      );
      if (found === undefined || !isOwnedBy(found.live, history) || madeAt(found) < since) continue;
      if (isKept(found.live) || isSecret(found.live) || (await holdingData(scope, [found])).length > 0)
        continue;
      await deleteLive(scope, found);
      session.patience.say(
        `deleted ${found.identity}, which the failed install made and which cannot be changed`,
      );
      deleted = true;
    }
    return deleted;
  });
}
