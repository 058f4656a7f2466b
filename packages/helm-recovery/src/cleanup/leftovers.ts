// Finds the objects that earlier revisions left and that the deployed one does not have.
import { BelayError, textAt } from '@belay/core';
import { hasStatus } from '@belay/kube';
import { isHook } from '../manifests/fields.ts';
import type { History } from '../records/history.ts';
import { neverWorked } from '../records/lineage.ts';
import { objectsIn } from '../manifests/manifest.ts';
import { isSecret } from '../redaction/secret-values.ts';
import {
  createdAt,
  hooksOf,
  labelOf,
  lastWrittenAt,
  manifestOf,
  type Rendered,
  type Revision,
} from '../records/revision.ts';
import { isActive } from '../live/hooks.ts';
import {
  isKept,
  isOwnedBy,
  liveOutside,
  madeAt,
  notIn,
  type LiveObject,
  type RequestScope,
} from '../live/objects.ts';
import { holdingData } from './data.ts';
import { holdsGeneratedValue, isReferredTo } from './in-use.ts';

export interface Leftover extends LiveObject {
  readonly revision: number;
  /** `failed`: only a failed revision made it. `dropped`: Helm was to delete it just now. `older`: it was to earlier. */
  readonly origin: 'failed' | 'dropped' | 'older';
  /** Why Belay does not delete it. */
  readonly spared: 'data' | 'keep' | 'in-use' | undefined;
}

export interface Earlier {
  /** Oldest first. */
  readonly failed: readonly Revision[];
  /** The last two that worked, newest first. */
  readonly worked: readonly Revision[];
}

/** Old revisions that worked are most of a history's bytes, so those are not decoded. */
export function earlierRevisions({ revisions }: History, before = Infinity): Earlier {
  const [failed, worked]: [Revision[], Revision[]] = [[], []];
  for (const revision of revisions.toReversed().filter(({ number }) => number < before)) {
    if (worked.length === 2 && labelOf(revision, 'status') === 'superseded') continue;
    if (revision.body !== undefined) (neverWorked(revision) ? failed : worked).push(revision);
  }
  return { failed: failed.toReversed(), worked: worked.slice(0, 2) };
}

export interface Wanted {
  readonly final: Rendered;
  /** Whether Helm has just deployed it. If not, someone may have brought back what it dropped. */
  readonly isNew: boolean;
  /**
   * What the chart renders when `lookup` finds nothing, hooks included: a chart may make an object only while it
   * is missing. Undefined where that cannot be known, and then hooks are left alone.
   */
  readonly fromScratch: () => Promise<string | undefined>;
}

export async function findLeftovers(
  scope: RequestScope,
  history: History,
  { failed, worked }: Earlier,
  wanted: Wanted,
): Promise<Leftover[]> {
  const found = new Map<string, Omit<Leftover, 'spared'>>();
  const add = (objects: readonly LiveObject[], { number }: Revision, origin: Leftover['origin']): void => {
    for (const object of objects) {
      if (textAt(object.live, 'metadata', 'deletionTimestamp') || found.has(object.identity)) continue;
      found.set(object.identity, { ...object, revision: number, origin });
    }
  };
  const isOurs = ({ live }: LiveObject): boolean => isOwnedBy(live, history);
  const final = everythingIn(wanted.final);

  for (const [index, revision] of worked.entries()) {
    // An uninstall has had its chance to delete them.
    const origin =
      wanted.isNew && index === 0 && !textAt(revision.body, 'info', 'deleted') ? 'dropped' : 'older';
    const outside = await liveOutside(scope, manifestOf(revision), final).catch((error: unknown) => {
      // Those are only named, and the run that dropped them has looked.
      if (origin === 'older' && isUnreadable(error)) return [];
      throw error;
    });
    add(
      outside.filter((object) => isOurs(object) && !isKept(object.live) && !isKept(object.declared)),
      revision,
      origin,
    );
  }
  const others = [final, ...worked.map(everythingIn)].join('\n---\n');
  let fromScratch: Promise<string | undefined> | undefined;
  for (const revision of failed) {
    const started = hooksOf(revision).flatMap(({ phase, manifest }) => (phase ? manifest : []));
    const outside = await liveOutside(scope, [manifestOf(revision), ...started].join('\n---\n'), others);
    // Anything younger was brought back by someone.
    const next = history.revisions.find(({ number }) => number > revision.number);
    const until = Math.max(lastWrittenAt(revision), next ? createdAt(next) : Infinity);
    const made = outside.filter(
      (object) =>
        madeAt(object) >= createdAt(revision) &&
        madeAt(object) <= until &&
        (isOurs(object) || isFinishedHookOf(object, revision)),
    );
    if (made.length === 0) continue;
    const rendered = await (fromScratch ??= wanted.fromScratch());
    add(
      rendered === undefined ? made.filter(isOurs) : notIn(made, rendered, scope.namespace),
      revision,
      'failed',
    );
  }

  const all = [...found.values()];
  const data = await holdingData(scope, all);
  const deployed = all.length > 0 ? objectsIn(final) : [];
  const whySpared = (object: Omit<Leftover, 'spared'>): Leftover['spared'] => {
    if (isKept(object.live) || isKept(object.declared)) return 'keep';
    if (data.includes(object)) return 'data';
    const maker = failed.find(({ number }) => number === object.revision);
    if (maker === undefined) return undefined;
    // Charts make a Secret a hook so that nothing ever deletes it.
    if (isSecret(object.live) && (!isOurs(object) || holdsGeneratedValue(object.live, maker))) return 'data';
    return isReferredTo(object.live, deployed) ? 'in-use' : undefined;
  };
  return all.map((object) => ({ ...object, spared: whySpared(object) }));
}

export function isUnreadable(error: unknown): boolean {
  return hasStatus(error, 403) || BelayError.from(error).code === 'GroupUnavailable';
}

function everythingIn(record: Rendered): string {
  return [manifestOf(record), ...hooksOf(record).map(({ manifest }) => manifest)].join('\n---\n');
}

/** A hook has no mark of its release, so it is known by its annotation and by when it was made. */
function isFinishedHookOf(object: LiveObject, revision: Revision): boolean {
  return (
    isHook(object.live) && madeAt(object) <= lastWrittenAt(revision) && !isActive({ object: object.live })
  );
}
