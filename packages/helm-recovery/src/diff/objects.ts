// Compares the objects of a release's manifest with the live ones.
import { sameJson, type JsonObject } from '@belay/core';
import { holdingData, setsLosingClaims } from '../cleanup/data-guard.ts';
import { findDrift, repairBeyondHelm, type Drift } from '../live/drift.ts';
import { findLive, isKept, liveOutside, targetOf, type LiveObject } from '../live/objects.ts';
import { identityOf, objectsIn } from '../manifests/manifest.ts';
import { namedAs } from '../manifests/named.ts';
import { asStored } from '../manifests/resemblance.ts';
import type { Rehearsal } from '../preview/rehearsal.ts';
import type { ReleaseRecord } from '../records/revision.ts';
import type { Comparison } from './difference.ts';
import { predictCreation, predictUpdate, replacesObjects } from './predict.ts';
import { repairedOf } from './repaired.ts';
import { withoutDrift } from './three-way.ts';

/** How the API server says that a field cannot be changed in place. */
const immutable =
  /immutable|may not change|cannot change roleRef|Forbidden: [^:]*updates|can ?not be less than/;

export async function compareObjects(rehearsal: Rehearsal, rendered: ReleaseRecord): Promise<Comparison[]> {
  const { scope, base, action } = rehearsal;
  if (action === 'skip') return [];
  const manifest = base?.manifest ?? '';
  const drifts = rehearsal.drift ?? (base ? await findDrift(scope, base) : []);
  if (drifts.length === 0 && manifest === rendered.manifest && !replacesObjects(rehearsal)) return [];

  const identity = (object: JsonObject): string => identityOf(object, scope.namespace);
  const deployed = new Map(objectsIn(manifest).map((object) => [identity(object), object]));
  const drifted = new Map(drifts.map((drift) => [drift.identity, drift]));
  const wanted = objectsIn(rendered.manifest).map((next) =>
    compareObject(rehearsal, next, deployed.get(identity(next)), drifted.get(identity(next))),
  );
  const shrinking = setsLosingClaims(manifest, rendered.manifest, scope.namespace);
  const changed = (await Promise.all(wanted))
    .flat()
    .map((change) =>
      change.cause === 'chart' && shrinking.includes(identity(change.declared))
        ? { ...change, holdsData: true, note: 'the claims of the replicas that go would be deleted' }
        : change,
    );
  return [
    ...changed,
    ...(await removalsOf(rehearsal, await liveOutside(scope, manifest, rendered.manifest))),
  ];
}

export async function removalsOf(
  { scope }: Rehearsal,
  objects: readonly LiveObject[],
): Promise<Comparison[]> {
  const withData = await holdingData(
    scope,
    objects.filter(({ live }) => !isKept(live)),
  );
  return objects.map((object) => {
    const { declared, live } = object;
    return isKept(live)
      ? {
          declared,
          action: 'keep',
          cause: 'chart',
          note: 'it leaves the release, and its resource policy keeps it',
        }
      : {
          declared,
          action: 'remove',
          cause: 'chart',
          from: namedAs(live, declared),
          holdsData: withData.includes(object),
        };
  });
}

async function compareObject(
  rehearsal: Rehearsal,
  declared: JsonObject,
  old: JsonObject | undefined,
  drift: Drift | undefined,
): Promise<Comparison[]> {
  const { scope } = rehearsal;
  if (drift === undefined && sameJson(old, declared) && !replacesObjects(rehearsal)) return [];
  const found = await findLive(scope, declared);
  if (found === undefined || found.live.metadata.deletionTimestamp) {
    const target = found ? undefined : await targetOf(scope, declared);
    const refusal = target && (await predictCreation(rehearsal, target, declared));
    const added = { declared, to: declared, refusal };
    if (drift === undefined) return [{ ...added, action: 'add', cause: 'chart' }];
    return [{ ...added, action: 'recreate', cause: 'drift', note: 'it was deleted from the cluster' }];
  }

  const [live, replaces] = [asStored(found.live), replacesObjects(rehearsal)];
  const replaced = replaces ? '--force replaces the whole object' : undefined;
  const repaired = drift && old ? repairedOf(found, old, drift) : live;
  const { after, refusal } = await predictUpdate(rehearsal, found, repaired, old);
  const undone = sameJson(old, declared)
    ? replaces
      ? after
      : repaired
    : withoutDrift(live, repaired, after);
  const mustRecreate = refusal !== undefined && immutable.test(refusal);
  const holdsData = mustRecreate && (await holdingData(scope, [found])).length > 0;
  const step = (cause: Comparison['cause'], from: JsonObject, to: JsonObject, note?: string): Comparison[] =>
    sameJson(from, to)
      ? []
      : [
          {
            declared,
            action: 'change',
            cause,
            note,
            from: namedAs(from, declared),
            to: namedAs(to, declared),
          },
        ];
  const steps = [
    ...step('drift', live, undone, replaced ?? (drift && noteOnDrift(rehearsal, drift))),
    ...(sameJson(old, declared)
      ? []
      : step('chart', undone, after, old ? replaced : 'it exists, and the release would adopt it')),
  ];
  if (refusal === undefined) return steps;
  const last = steps.pop() ?? { declared, cause: 'chart' };
  return [...steps, { ...last, action: mustRecreate ? 'recreate' : 'change', refusal, holdsData }];
}

function noteOnDrift({ base, drift: repairedByPlan }: Rehearsal, drift: Drift): string | undefined {
  const stays = repairedByPlan === undefined && base && repairBeyondHelm(drift, base.applyMethod);
  return stays ? 'Helm would leave some of this drift as it is' : undefined;
}
