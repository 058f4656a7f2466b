import { readiness } from '@belay/conditions';
import { sameJson, textAt, type JsonObject } from '@belay/core';
import { holdingData } from '../cleanup/data.ts';
import type { HelmOperation } from '../helm/operation.ts';
import type { History } from '../records/history.ts';
import { unfinishedRevisions } from '../records/lineage.ts';
import { objectsIn } from '../manifests/manifest.ts';
import { createdAt, hooksOf, type Rendered, type Revision } from '../records/revision.ts';
import { blocksRerun } from '../live/hooks.ts';
import { findLive, madeAt } from '../live/objects.ts';
import type { ReleaseSession } from '../session/release-session.ts';

/**
 * The manifests of the hooks that cannot run a second time. Helm 3 fails on a finished one whose policy is to stay.
 * An install's hook that holds data would be deleted, to be created anew; an upgrade's is at every upgrade.
 */
export function hooksToOmit(
  session: ReleaseSession,
  history: History,
  fresh: Rendered,
  verb: HelmOperation['verb'],
): Promise<Set<string>> {
  const unfinished = unfinishedRevisions(history);
  return session.survey(async (scope) => {
    const omitted = new Set<string>();
    for (const hook of hooksOf(fresh)) {
      const runs = hook.events.filter((event) => event.endsWith(`-${verb}`)).length;
      const stays = runs === 1 && blocksRerun(hook) && !hook.deletePolicies.includes('hook-succeeded');
      const mayHoldData = runs > 0 && verb === 'install';
      const [object] = stays || mayHoldData ? objectsIn(hook.manifest) : [];
      const found = object && (await findLive(scope, object));
      if (!found || textAt(found.live, 'metadata', 'deletionTimestamp')) continue;
      const isSpent = stays && unfinished.some((revision) => hasRun(revision, object, found.live));
      if (!isSpent && !(mayHoldData && (await holdingData(scope, [found])).length > 0)) continue;
      omitted.add(hook.manifest);
      session.patience.say(`keeping ${found.identity}, which an ${verb} hook has already made`);
    }
    return omitted;
  });
}

/** An object that is older than the revision is what its hook failed on, and not what it made. */
function hasRun(revision: Revision, hook: JsonObject, live: JsonObject): boolean {
  const started = hooksOf(revision).flatMap(({ phase, manifest }) => (phase ? objectsIn(manifest) : []));
  return (
    started.some((object) => sameJson(object, hook)) &&
    madeAt({ live }) >= createdAt(revision) &&
    readiness(live).state === 'ready'
  );
}
