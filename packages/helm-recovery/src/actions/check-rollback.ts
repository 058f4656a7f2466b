import type { BelayError } from '@belay/core';
import { describeData, holdingData, setsLosingClaims } from '../cleanup/data-guard.ts';
import { holdsGeneratedValue } from '../cleanup/in-use.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import { storedElsewhere } from '../diagnosis/controllers.ts';
import type { ReleaseProblem } from '../diagnosis/problem.ts';
import type { HelmFlags } from '../helm/arguments.ts';
import { removedApiFinder, removedApiProblem } from '../live/apis.ts';
import { findConflicts } from '../live/conflicts.ts';
import { helmWouldDelete, type LiveObject } from '../live/objects.ts';
import type { History } from '../records/history.ts';
import { displacedRevision } from '../records/lineage.ts';
import type { HelmHook, Revision } from '../records/revision.ts';
import { restoredByRollback } from '../rotation/keep-values.ts';
import type { ReleaseSession } from '../session/release-session.ts';

export interface RollbackEffect {
  /** What it deletes, as messages name it. */
  readonly deleted: readonly string[];
  /** What Helm would delete, and Belay protects for its data. */
  readonly kept: readonly LiveObject[];
  /** The data that it would lose, as messages name it. */
  readonly lost: readonly string[];
}

/** Throws if the rollback must not, or cannot, be done. With `keepData`, data is protected instead of being a reason to refuse. */
export async function checkRollback(
  session: ReleaseSession,
  history: History,
  target: Revision,
  keepData = false,
): Promise<RollbackEffect> {
  const elsewhere = storedElsewhere(history);
  if (elsewhere) throw session.error('ReleaseStuck', elsewhere.reason, elsewhere.remedy);
  const refusal = ({ reason, remedy }: ReleaseProblem): BelayError =>
    session.error('RollbackRefused', reason, remedy);
  const newest = history.revisions.at(-1) ?? target;
  const removed = await session.request((scope) => removedApiFinder(scope)([newest, target]));
  if (removed.length > 0) throw refusal(removedApiProblem(removed, history));
  const inHooks = await session.request((scope) => removedApiFinder(scope)(rollbackHooksOf(target)));
  if (inHooks.length > 0) throw refusal(removedApiProblem(inHooks, history, { commands: ['a rollback'] }));

  const subject = `a rollback to revision ${target.number} would`;
  const remedy = `Go forward instead, with ${commandsFor(history).belay('upgrade', history.name, 'CHART')}`;
  const restored = await session.request((scope) => restoredByRollback(scope, history, target));
  const certificates = `bring back a replaced certificate, in ${restored.join(', ')}`;
  if (restored.length > 0) throw refusal({ reason: `${subject} ${certificates}`, remedy });

  const present = revisionsLeft(history, target).map(({ manifest }) => manifest);
  const found = await session.request((scope) =>
    helmWouldDelete(scope, present.join('\n---\n'), target.manifest),
  );
  const toDelete = [...new Map(found.map((object) => [object.identity, object])).values()];
  if (session.options.allowDataLoss)
    return { deleted: toDelete.map(({ identity }) => identity), kept: [], lost: [] };
  const withData = await session.request((scope) => holdingData(scope, toDelete));
  const effect = rollbackEffect(history, target, { toDelete, withData, keepData });
  if (effect.lost.length === 0) return effect;
  const reason = `${subject} delete ${effect.lost.join(', ')}`;
  throw refusal({ reason, remedy: `${remedy}; or add --allow-data-loss.` });
}

/** Throws if Helm would apply server-side and fail on another writer's field, with part of the rollback done. */
export async function checkConflicts(
  session: ReleaseSession,
  history: History,
  target: Revision,
  flags: HelmFlags,
): Promise<void> {
  const { major } = await (await session.cluster.helm()).version;
  const isForced = ['force', 'force-replace', 'force-conflicts'].some((flag) => flags.isOn(flag));
  if (major < 4 || isForced || target.applyMethod !== 'ssa' || flags.value('server-side') === 'false') return;
  const conflicts = await session.request((scope) => findConflicts(scope, history, target.manifest));
  if (conflicts.length === 0) return;
  const force = commandsFor(history).belay(
    'rollback',
    history.name,
    String(target.number),
    '--force-conflicts',
  );
  const reason = `a rollback to revision ${target.number} would fail on fields that another writer owns, in ${conflicts.join(', ')}`;
  throw session.error('RollbackRefused', reason, `To take them over: ${force}`);
}

export function rollbackHooksOf({ hooks }: Revision): HelmHook[] {
  return hooks.filter(({ events }) => events.some((event) => event.endsWith('-rollback')));
}

/** The revisions whose objects are in the cluster, and go unless the target has them too. */
function revisionsLeft(history: History, target: Revision): Revision[] {
  return [displacedRevision(history, target) ?? [], history.revisions.at(-1) ?? target].flat();
}

/** A generated password is always kept. Claims that go with a scale-down cannot be. */
export function rollbackEffect(
  history: History,
  target: Revision,
  { toDelete, withData, keepData }: { toDelete: LiveObject[]; withData: LiveObject[]; keepData: boolean },
): RollbackEffect {
  const left = revisionsLeft(history, target);
  const scaledDown = [
    ...new Set(
      left.flatMap(({ manifest }) => setsLosingClaims(manifest, target.manifest, history.namespace)),
    ),
  ];
  const isGenerated = ({ live }: LiveObject): boolean =>
    left.every((each) => holdsGeneratedValue(live, each));
  const kept = [...withData, ...toDelete.filter(isGenerated)];
  const deleted = toDelete.filter((object) => !kept.includes(object)).map(({ identity }) => identity);
  const lost = keepData ? [] : withData.map(describeData);
  return { deleted, kept, lost: [...lost, ...scaledDown.map((set) => `the claims of ${set}`)] };
}
