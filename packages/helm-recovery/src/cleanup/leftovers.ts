// Finds the objects that earlier revisions left and that the deployed one does not have.
import { BelayError, type JsonObject } from '@belay/core';
import { hasStatus } from '@belay/kube';
import { isActive } from '../live/hooks.ts';
import {
  creationTime,
  isKept,
  isOwnedBy,
  liveOutside,
  notIn,
  type LiveObject,
  type RequestScope,
} from '../live/objects.ts';
import { isHook, objectsIn } from '../manifests/manifest.ts';
import type { HelmExit } from '../process/watchdog-protocol.ts';
import type { History, ReleaseId } from '../records/history.ts';
import { neverWorked, rollbackTargetOf } from '../records/lineage.ts';
import type { ReleaseRecord, Revision } from '../records/revision.ts';
import { isSecret } from '../redaction/secret-values.ts';
import { holdingData } from './data-guard.ts';
import { holdsGeneratedValue, isReferredTo } from './in-use.ts';

export interface Leftover extends LiveObject {
  readonly revision: number;
  /**
   * `failed`: only a failed revision made it. `dropped`: the chart no longer has it, and this upgrade should have
   * deleted it. `older`: an earlier upgrade should have deleted it.
   */
  readonly origin: 'failed' | 'dropped' | 'older';
  /** Why Belay does not delete it. */
  readonly spared: 'data' | 'keep' | 'in-use' | undefined;
}

export interface EarlierRevisions {
  /** Oldest first. */
  readonly failed: readonly Revision[];
  /** The last two that worked, newest first. */
  readonly worked: readonly Revision[];
}

/** Old revisions that worked are most of a history's bytes, so those are not decoded. */
export function earlierRevisions({ revisions }: History, before = Infinity): EarlierRevisions {
  const [failed, worked]: [Revision[], Revision[]] = [[], []];
  for (const revision of revisions.toReversed().filter(({ number }) => number < before)) {
    if (worked.length === 2 && revision.labels.status === 'superseded') continue;
    if (revision.body !== undefined) (neverWorked(revision) ? failed : worked).push(revision);
  }
  return { failed: failed.toReversed(), worked: worked.slice(0, 2) };
}

/** What the release should consist of. */
export interface FinalState {
  readonly final: ReleaseRecord;
  /** Whether Helm has just deployed it. If not, someone may have brought back what it dropped. */
  readonly isNew: boolean;
  /**
   * What the chart renders when `lookup` finds nothing, hooks included: a chart may make an object only while it
   * is missing. Without it, or if Helm fails, hooks are left alone.
   */
  readonly fromScratch: (() => Promise<HelmExit>) | undefined;
}

export async function findLeftovers(
  scope: RequestScope,
  history: History,
  { failed, worked }: EarlierRevisions,
  wanted: FinalState,
): Promise<Leftover[]> {
  const found = new Map<string, Omit<Leftover, 'spared'>>();
  const add = (objects: readonly LiveObject[], { number }: Revision, origin: Leftover['origin']): void => {
    for (const object of objects) {
      if (object.live.metadata.deletionTimestamp || found.has(object.identity)) continue;
      found.set(object.identity, { ...object, revision: number, origin });
    }
  };
  const isOwned = ({ live }: LiveObject): boolean => isOwnedBy(live, history);
  const final = everythingIn(wanted.final);

  for (const [index, revision] of worked.entries()) {
    // An uninstall has already tried to delete that revision's objects.
    const origin = wanted.isNew && index === 0 && !revision.fields.info?.deleted ? 'dropped' : 'older';
    const outside = await liveOutside(scope, revision.manifest, final).catch((error: unknown) => {
      // Older leftovers are only warned of, and the run that dropped them has already looked.
      if (origin === 'older' && isUnreadable(error)) return [];
      throw error;
    });
    const dropped = outside.filter((object) => isOwned(object) && !hasKeepPolicy(object));
    add(dropped, revision, origin);
  }
  const others = [final, ...worked.map(everythingIn)].join('\n---\n');
  let fromScratch: HelmExit | undefined;
  for (const revision of failed) {
    const started = revision.hooks.flatMap(({ phase, manifest }) => (phase ? manifest : []));
    const outside = await liveOutside(scope, [revision.manifest, ...started].join('\n---\n'), others);
    const made = outside.filter((object) => wasMadeBy(object, revision, history));
    if (made.length === 0) continue;
    fromScratch ??= await wanted.fromScratch?.();
    const unwanted =
      fromScratch?.status === 0 ? notIn(made, fromScratch.stdout, scope.namespace) : made.filter(isOwned);
    add(unwanted, revision, 'failed');
  }

  const all = [...found.values()];
  const withData = await holdingData(scope, all);
  const deployed = all.length > 0 ? objectsIn(final) : [];
  // What a rollback leaves behind may be needed again, as may what a failed revision made.
  const abandoned = rollbackTargetOf(wanted.final) === undefined ? failed : [...failed, ...worked];
  return all.map((object) => {
    const failedRevision = abandoned.find(({ number }) => number === object.revision);
    const facts = { release: history, hasData: withData.includes(object), failedRevision, deployed };
    return { ...object, spared: reasonToSpare(object, facts) };
  });
}

/** Whether this failed revision created the object. One created after that revision was recreated by someone else. */
export function wasMadeBy(object: LiveObject, revision: Revision, history: History): boolean {
  const { live } = object;
  const created = creationTime(live);
  const next = history.revisions.find(({ number }) => number > revision.number);
  const until = Math.max(revision.lastWrittenAt, next?.createdAt ?? Infinity);
  // A hook has no annotation of its release, so it is known by when it was created.
  const isFinishedHook = isHook(live) && created <= revision.lastWrittenAt && !isActive(object);
  return created >= revision.createdAt && created <= until && (isOwnedBy(live, history) || isFinishedHook);
}

interface LeftoverFacts {
  readonly release: ReleaseId;
  readonly hasData: boolean;
  /** The revision that made the object, if that one failed or was rolled back. */
  readonly failedRevision: ReleaseRecord | undefined;
  readonly deployed: readonly JsonObject[];
}

export function reasonToSpare(object: LiveObject, facts: LeftoverFacts): Leftover['spared'] {
  const { live } = object;
  const { release, hasData, failedRevision, deployed } = facts;
  if (hasKeepPolicy(object)) return 'keep';
  if (hasData) return 'data';
  if (failedRevision === undefined) return undefined;
  // Charts make a Secret a hook so that nothing ever deletes it.
  if (isSecret(live) && (!isOwnedBy(live, release) || holdsGeneratedValue(live, failedRevision)))
    return 'data';
  return isReferredTo(live, deployed) ? 'in-use' : undefined;
}

/** `fail` is for data that the chart dropped and Helm did not delete. A rollback keeps data unless told not to. */
export function disposalOf(
  { origin, spared }: Leftover,
  final: ReleaseRecord,
  allowDataLoss = false,
): 'delete' | 'warn' | 'fail' {
  if (origin === 'dropped' && spared === 'data') {
    if (rollbackTargetOf(final) === undefined) return 'fail';
    if (allowDataLoss) return 'delete';
  }
  return spared || origin === 'older' ? 'warn' : 'delete';
}

function hasKeepPolicy({ live, declared }: LiveObject): boolean {
  return isKept(live) || isKept(declared);
}

export function isUnreadable(error: unknown): boolean {
  return hasStatus(error, 403) || BelayError.from(error).code === 'GroupUnavailable';
}

function everythingIn(record: ReleaseRecord): string {
  return [record, ...record.hooks].map(({ manifest }) => manifest).join('\n---\n');
}
