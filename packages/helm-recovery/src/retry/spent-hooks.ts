import { readiness } from '@belay/conditions';
import { sameJson, textAt, type JsonObject } from '@belay/core';
import { holdingData } from '../cleanup/data.ts';
import type { Operation } from '../helm/operation.ts';
import type { History } from '../records/history.ts';
import { unfinishedRevisions } from '../records/lineage.ts';
import { objectsIn } from '../records/manifest.ts';
import { createdAt, hooksOf, type Rendered, type Revision } from '../records/revision.ts';
import { isInTheWay } from '../survey/hooks.ts';
import { findLive, madeAt } from '../survey/live.ts';
import type { Turn } from '../turn/turn.ts';

/**
 * The manifests of the hooks that cannot run a second time. Helm 3 fails on a finished one whose policy is to stay.
 * An install's hook that holds data would be deleted, to be created anew; an upgrade's is at every upgrade.
 */
export function hooksToOmit(
  turn: Turn,
  history: History,
  fresh: Rendered,
  verb: Operation['verb'],
): Promise<Set<string>> {
  const unfinished = unfinishedRevisions(history);
  return turn.survey(async (site) => {
    const omitted = new Set<string>();
    for (const hook of hooksOf(fresh)) {
      const runs = hook.events.filter((event) => event.endsWith(`-${verb}`)).length;
      const stays = runs === 1 && isInTheWay(hook) && !hook.deletePolicies.includes('hook-succeeded');
      const mayHoldData = runs > 0 && verb === 'install';
      const [object] = stays || mayHoldData ? objectsIn(hook.manifest) : [];
      const found = object && (await findLive(site, object));
      if (!found || textAt(found.live, 'metadata', 'deletionTimestamp')) continue;
      const isSpent = stays && unfinished.some((revision) => hasRun(revision, object, found.live));
      if (!isSpent && !(mayHoldData && (await holdingData(site, [found])).length > 0)) continue;
      omitted.add(hook.manifest);
      turn.patience.say(`keeping ${found.identity}, which an ${verb} hook has already made`);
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
