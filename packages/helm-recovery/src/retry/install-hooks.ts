import { readiness } from '@belay/conditions';
import { sameJson, textAt } from '@belay/core';
import { holdingData } from '../cleanup/data.ts';
import type { History } from '../records/history.ts';
import { unfinishedRevisions } from '../records/lineage.ts';
import { objectsIn } from '../records/manifest.ts';
import { hooksOf, type Rendered } from '../records/revision.ts';
import { isInTheWay } from '../survey/hooks.ts';
import { findLive } from '../survey/live.ts';
import type { Turn } from '../turn/turn.ts';

/**
 * The manifests of the install hooks that cannot run a second time. Helm would delete one that holds data, to
 * create it anew, and Helm 3 fails on a finished one whose policy is to stay.
 */
export function hooksToOmit(turn: Turn, history: History, fresh: Rendered): Promise<Set<string>> {
  const started = unfinishedRevisions(history)
    .flatMap(hooksOf)
    .flatMap(({ phase, manifest }) => (phase ? objectsIn(manifest) : []));
  const hooks = hooksOf(fresh).filter(({ events }) => events.some((event) => event.endsWith('-install')));
  return turn.survey(async (site) => {
    const omitted = new Set<string>();
    for (const hook of hooks) {
      const [object] = objectsIn(hook.manifest);
      const found = object && (await findLive(site, object));
      if (!found || textAt(found.live, 'metadata', 'deletionTimestamp')) continue;
      const isDone =
        started.some((earlier) => sameJson(earlier, object)) && readiness(found.live).state === 'ready';
      const stays = isInTheWay(hook) && !hook.deletePolicies.includes('hook-succeeded');
      if (!(stays && isDone) && (await holdingData(site, [found])).length === 0) continue;
      omitted.add(hook.manifest);
      turn.patience.say(`keeping ${found.identity}, which an install hook has already made`);
    }
    return omitted;
  });
}
