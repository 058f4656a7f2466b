// Removes what failed revisions left, and finishes the deletions that Helm 3 only logs when they fail.
import { BelayError, isJsonObject, sameJson, type JsonObject } from '@belay/core';
import { ApiError, versionOf } from '@belay/kube';
import { commandsFor } from '../diagnosis/commands.ts';
import { failedInHelm } from '../records/edit.ts';
import type { History } from '../records/history.ts';
import { apiOf, holdsData, identityOf, objectsIn } from '../manifests/manifest.ts';
import {
  applyMethodOf,
  descriptionOf,
  hooksOf,
  manifestOf,
  type Rendered,
  type Revision,
} from '../records/revision.ts';
import { deleteLive, findLive, patchLive, type LiveObject, type RequestScope } from '../live/objects.ts';
import type { ReleaseSession } from '../session/release-session.ts';
import {
  isUnreadable,
  earlierRevisions,
  findLeftovers,
  type Leftover,
  type Wanted,
} from '../cleanup/leftovers.ts';
import { withoutStaleFields, type Versions } from '../cleanup/stale-fields.ts';

/** What could not be removed, and the command for it. */
interface CleanupFailure {
  readonly reason: string;
  readonly command: string;
}

const reasonsToSpare = {
  keep: 'it is marked keep',
  data: 'it holds data',
  'in-use': 'the release refers to it',
};

/**
 * Before Helm runs, because a stale field may be what keeps a workload from getting ready. It removes only what
 * neither the next revision has nor `base`, which Helm compares it with. What is left, `cleanUp` meets again.
 */
export async function removeStaleFields(
  session: ReleaseSession,
  history: History,
  {
    next,
    base,
    hookEvent,
  }: { readonly next: Rendered; readonly base: Revision | undefined; readonly hookEvent: string },
): Promise<void> {
  const newest = history.revisions.at(-1);
  const wanted = base ? [next, base] : [next];
  // Nothing may change before a hook that can still stop it all. But the objects may be made what the last try applied.
  if (hooksOf(next).some(({ events }) => events.includes(hookEvent))) {
    if (
      newest === undefined ||
      !failedInHelm(newest) ||
      /\bpre-(install|upgrade|rollback)\b|canceled/.test(descriptionOf(newest))
    )
      return;
    wanted.push(newest);
  }
  const failed = earlierRevisions(history).failed.filter((revision) => !wanted.includes(revision));
  await mendFields(session, history, { failed, wanted, restore: false });
}

/** After a success, or a skip. `history` is from before it. Resolves to the error to report, if something is left. */
export async function cleanUp(
  session: ReleaseSession,
  history: History,
  final: Revision,
  fromScratch: Wanted['fromScratch'],
): Promise<BelayError | undefined> {
  const earlier = earlierRevisions(history, final.number);
  const isNew = history.revisions.every(({ number }) => number < final.number);
  const failures = await mendFields(session, history, {
    failed: earlier.failed,
    wanted: [final],
    restore: true,
  });
  const leftovers = await session
    .survey((scope) => findLeftovers(scope, history, earlier, { final, isNew, fromScratch }))
    .catch((error: unknown) => {
      if (!isUnreadable(error)) throw error;
      const { reason } = BelayError.from(error);
      failures.push({
        reason: `what earlier revisions left could not be looked at (${reason})`,
        command: 'run this again when it can',
      });
      return [];
    });
  // A rollback keeps data on purpose.
  const isRollback = descriptionOf(final).startsWith('Rollback to');
  for (const leftover of leftovers) {
    const isUndone = leftover.origin === 'dropped' && leftover.spared === 'data' && !isRollback;
    failures.push(
      ...(isUndone ? [notDeleted(history, leftover)] : await dispose(session, history, leftover)),
    );
  }
  if (failures.length === 0) return undefined;
  return session.error(
    'CleanupFailed',
    `revision ${final.number} is deployed, but ${failures.map(({ reason }) => reason).join('; and ')}`,
    `To finish: ${failures.map(({ command }) => command).join('; ')}`,
  );
}

function describe({ identity, origin, revision }: Leftover): string {
  const story =
    origin === 'failed'
      ? `only the failed revision ${revision} made`
      : `the chart dropped after revision ${revision}`;
  return `${identity}, which ${story}`;
}

function notDeleted(history: History, leftover: Leftover): CleanupFailure {
  return {
    reason: `Helm did not delete ${describe(leftover)}, and it holds data`,
    command: commandFor(history, 'delete', leftover),
  };
}

async function dispose(
  session: ReleaseSession,
  history: History,
  leftover: Leftover,
): Promise<CleanupFailure[]> {
  const { origin, spared } = leftover;
  const command = commandFor(history, 'delete', leftover);
  const subject = describe(leftover);
  if (spared || origin === 'older') {
    const why = spared ? `is kept, since ${reasonsToSpare[spared]}` : 'is still there';
    session.patience.warn(`${subject}, ${why}. If it is not needed: ${command}`);
    return [];
  }
  try {
    await session.survey((scope) => deleteLive(scope, leftover));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // After a conflict, the name is that of another object.
    return error.status === 409
      ? []
      : [{ reason: `${subject}, could not be deleted (${error.reason})`, command }];
  }
  session.changed = true;
  session.patience.say(`deleted ${subject}`);
  return [];
}

async function mendFields(
  session: ReleaseSession,
  history: History,
  { failed, wanted, restore }: Omit<Versions<Rendered>, 'failed'> & { readonly failed: readonly Revision[] },
): Promise<CleanupFailure[]> {
  // A server-side apply removes whatever its earlier ones set.
  const affected = failed.filter((revision) =>
    [revision, wanted[0]].some((record) => applyMethodOf(record) !== 'ssa'),
  );
  if (affected.length === 0) return [];
  const index = (record: Rendered): Map<string, JsonObject> =>
    new Map(
      objectsIn(manifestOf(record)).map((object) => [
        `${apiOf(object).apiVersion} ${identityOf(object, history.namespace)}`,
        object,
      ]),
    );
  const indexes = wanted.map(index);
  const failures: CleanupFailure[] = [];
  for (const revision of affected.toReversed()) {
    for (const [key, declared] of index(revision)) {
      const next = indexes[0]?.get(key);
      if (next === undefined || sameJson(next, declared)) continue;
      const versions = {
        failed: declared,
        wanted: indexes.map((objects) => objects.get(key)).filter(isJsonObject),
        restore,
      };
      const outcome = await session.survey((scope) => mendObject(scope, versions));
      if (outcome === undefined) continue;
      const { object, refusal } = outcome;
      const fields = `what the failed revision ${revision.number} set in ${object.identity}`;
      const command = commandFor(history, 'edit', object);
      if (refusal === undefined) {
        session.changed = true;
        session.patience.say(`undid ${fields}`);
      } else if (!holdsData(apiOf(declared)))
        failures.push({ reason: `${fields} could not be undone (${refusal})`, command });
      else if (restore)
        session.patience.warn(`${fields} cannot be undone, and the object is kept for its data (${refusal})`);
    }
  }
  return failures;
}

/** Undefined when there was nothing to undo. */
async function mendObject(
  scope: RequestScope,
  versions: Versions<JsonObject>,
): Promise<{ object: LiveObject; refusal?: string } | undefined> {
  for (let conflicts = 0; ; conflicts++) {
    const object = await findLive(scope, versions.failed);
    if (object === undefined) return undefined;
    try {
      const mended = await patchLive(scope, object, withoutStaleFields(object.live, versions));
      return versionOf(mended) === versionOf(object.live) ? undefined : { object };
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      // The server's words may quote the object.
      if (error.status !== 409 || conflicts === 5)
        return { object, refusal: error.statusReason || `HTTP ${error.status}` };
    }
  }
}

function commandFor(history: History, verb: string, { target }: LiveObject): string {
  const { resource, name, namespace = history.namespace } = target;
  const type = [resource.singular, resource.group].filter(Boolean).join('.');
  return commandsFor(history).kubectl(verb, type, name, '-n', namespace);
}
