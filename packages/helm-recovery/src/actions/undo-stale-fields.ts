import { isJsonObject, metadataOf, sameJson, type JsonObject } from '@belay/core';
import { ApiError } from '@belay/kube';
import { holdsData } from '../cleanup/data-guard.ts';
import { earlierRevisions } from '../cleanup/leftovers.ts';
import { withoutStaleFields, type FailedAndWanted } from '../cleanup/stale-fields.ts';
import { kubectlOn } from '../diagnosis/commands.ts';
import { findLive, patchLive, type LiveObject, type RequestScope } from '../live/objects.ts';
import { apiOf, identityOf, objectsIn } from '../manifests/manifest.ts';
import type { History } from '../records/history.ts';
import { failedInHelm, neverWorked } from '../records/lineage.ts';
import type { ReleaseRecord, Revision } from '../records/revision.ts';
import type { ReleaseSession } from '../session/release-session.ts';

/** What could not be cleaned up, and the command that does it. */
export interface CleanupFailure {
  readonly reason: string;
  readonly command: string;
}

interface NextRun {
  readonly next: ReleaseRecord;
  /** The revision that Helm compares `next` with. */
  readonly base: Revision | undefined;
  /** In a rollback: a revision that worked, and whose fields Helm will not know of either. */
  readonly displaced?: Revision | undefined;
  /** Such as `pre-upgrade`. */
  readonly hookEvent: string;
}

/**
 * The records whose fields must stay until Helm runs; undefined if nothing may be removed yet. No object may change
 * before a hook that can still stop the run, unless the last attempt got past that hook. Then its fields stay too.
 */
export function recordsToKeep(history: History, run: NextRun): ReleaseRecord[] | undefined {
  const { next, base, hookEvent } = run;
  const newest = history.revisions.at(-1);
  const wanted = base ? [next, base] : [next];
  if (!next.hooks.some(({ events }) => events.includes(hookEvent))) return wanted;
  const stoppedEarly = /\bpre-(install|upgrade|rollback)\b|canceled/;
  const gotPastHook = newest && failedInHelm(newest) && !stoppedEarly.test(newest.description);
  return gotPastHook ? [...wanted, newest] : undefined;
}

/** Before Helm runs, since a stale field may be what keeps a workload from getting ready. `cleanUp` does the rest. */
export async function undoStaleFieldsEarly(
  session: ReleaseSession,
  history: History,
  run: NextRun,
): Promise<void> {
  const wanted = recordsToKeep(history, run);
  if (wanted === undefined) return;
  const failed = earlierRevisions(history).failed.filter((revision) => !wanted.includes(revision));
  const stale = run.displaced ? [run.displaced, ...failed] : failed;
  await undoStaleFields(session, history, stale, { wanted, restore: false });
}

/** Removes from the live objects what only these revisions set, each of which failed or has been rolled back. */
export async function undoStaleFields(
  session: ReleaseSession,
  history: History,
  failed: readonly Revision[],
  { wanted, restore }: Omit<FailedAndWanted<ReleaseRecord>, 'failed'>,
): Promise<CleanupFailure[]> {
  // A server-side apply removes whatever its earlier ones set.
  const isServerSide = wanted[0]?.applyMethod === 'ssa';
  const affected = failed.filter(({ applyMethod }) => !isServerSide || applyMethod !== 'ssa');
  if (affected.length === 0) return [];
  const keyOf = (object: JsonObject): string =>
    `${apiOf(object).apiVersion} ${identityOf(object, history.namespace)}`;
  const index = ({ manifest }: ReleaseRecord): Map<string, JsonObject> =>
    new Map(objectsIn(manifest).map((object) => [keyOf(object), object]));
  const indexes = wanted.map(index);
  const failures: CleanupFailure[] = [];
  for (const revision of affected.toReversed()) {
    for (const [key, declared] of index(revision)) {
      const next = indexes[0]?.get(key);
      if (next === undefined || sameJson(next, declared)) continue;
      const kept = indexes.map((objects) => objects.get(key)).filter(isJsonObject);
      const versions = { failed: declared, wanted: kept, restore };
      const outcome = await session.request((scope) => undoInObject(scope, versions));
      if (outcome === undefined) continue;
      const { object, refusal } = outcome;
      const fields = `what ${neverWorked(revision) ? 'the failed ' : ''}revision ${revision.number} set in ${object.identity}`;
      const command = kubectlOn(history, 'edit', object.target);
      if (refusal === undefined) {
        session.changed = true;
        session.say(`undid ${fields}`);
      } else if (!holdsData(apiOf(declared)))
        failures.push({ reason: `${fields} could not be undone (${refusal})`, command });
      else if (restore)
        session.warn(`${fields} cannot be undone, and the object is kept for its data (${refusal})`);
    }
  }
  return failures;
}

/** Undefined when there was nothing to undo. */
async function undoInObject(
  scope: RequestScope,
  versions: FailedAndWanted<JsonObject>,
): Promise<{ object: LiveObject; refusal?: string } | undefined> {
  for (let conflicts = 0; ; conflicts++) {
    const object = await findLive(scope, versions.failed);
    if (object === undefined) return undefined;
    try {
      const patched = await patchLive(scope, object, withoutStaleFields(object.live, versions));
      const isUnchanged = metadataOf(patched).resourceVersion === object.live.metadata.resourceVersion;
      return isUnchanged ? undefined : { object };
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      // The server's message may quote the object, so only its reason code is shown.
      if (error.status !== 409 || conflicts === 5)
        return { object, refusal: error.statusReason || `HTTP ${error.status}` };
    }
  }
}
