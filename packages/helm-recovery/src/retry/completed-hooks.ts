import { readiness } from '@belay/conditions';
import { metadataOf, sameJson, type JsonObject, type KubeObject } from '@belay/core';
import { holdingData } from '../cleanup/data-guard.ts';
import type { HelmOperation } from '../helm/operation.ts';
import { blocksRerun } from '../live/hooks.ts';
import { creationTime, findLive } from '../live/objects.ts';
import { objectsIn } from '../manifests/manifest.ts';
import type { History } from '../records/history.ts';
import { unfinishedRevisions } from '../records/lineage.ts';
import type { HelmHook, ReleaseRecord, Revision } from '../records/revision.ts';
import type { ReleaseSession } from '../session/release-session.ts';

/** The manifests of the hooks that an unfinished revision has run, and that must not run a second time. */
export function hooksToOmit(
  session: ReleaseSession,
  history: History,
  fresh: ReleaseRecord,
  verb: HelmOperation['verb'],
): Promise<Set<string>> {
  const unfinished = unfinishedRevisions(history);
  return session.request(async (scope) => {
    const omitted = new Set<string>();
    for (const hook of fresh.hooks) {
      const { stays, mayHoldData } = rerunRisks(hook, verb);
      const [object] = stays || mayHoldData ? objectsIn(hook.manifest) : [];
      const found = object && (await findLive(scope, object));
      if (!found || found.live.metadata.deletionTimestamp) continue;
      const isDone = stays && unfinished.some((revision) => hasRun(history, revision, object, found.live));
      if (!isDone && !(mayHoldData && (await holdingData(scope, [found])).length > 0)) continue;
      omitted.add(hook.manifest);
      session.leftoverHooks.delete(found.identity);
      session.say(`keeping ${found.identity}, which an ${verb} hook has already made`);
    }
    return omitted;
  });
}

/**
 * `stays`: its policy leaves the finished hook in place, and Helm 3 then fails on it. `mayHoldData`: a second
 * install would delete the hook's object, to create it anew. An upgrade's hook is recreated at every upgrade anyway.
 */
export function rerunRisks(
  hook: HelmHook,
  verb: HelmOperation['verb'],
): { stays: boolean; mayHoldData: boolean } {
  const runs = hook.events.filter((event) => event.endsWith(`-${verb}`)).length;
  const stays = runs === 1 && blocksRerun(hook) && !hook.deletePolicies.includes('hook-succeeded');
  return { stays, mayHoldData: runs > 0 && verb === 'install' };
}

/** Whether the revision ran this hook to its end. An object that is older than the revision is what the hook failed on. */
export function hasRun(history: History, revision: Revision, hook: JsonObject, live: KubeObject): boolean {
  const started = startedHooks(revision).find(({ object }) => sameJson(object, hook));
  const created = creationTime(live);
  if (started === undefined || readiness(live).state !== 'ready') return false;
  if (created !== revision.createdAt) return created > revision.createdAt;
  // The server's times are whole seconds, so an earlier revision may have made the object in this same one.
  const mayHaveMadeIt = (other: Revision): boolean =>
    other.number < revision.number &&
    other.lastWrittenAt >= created &&
    startedHooks(other).some(
      ({ object }) => object.kind === live.kind && metadataOf(object).name === live.metadata.name,
    );
  return started.phase === 'Succeeded' || !history.revisions.some(mayHaveMadeIt);
}

function startedHooks({ hooks }: Revision): { object: JsonObject; phase: string }[] {
  return hooks.flatMap(({ phase, manifest }) =>
    phase ? objectsIn(manifest).map((object) => ({ object, phase })) : [],
  );
}
