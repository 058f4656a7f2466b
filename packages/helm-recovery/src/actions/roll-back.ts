import { cleanUp, removeStaleFields } from './clean-up.ts';
import { describeData, holdingData, keepingData } from '../cleanup/data.ts';
import { holdsGeneratedValue } from '../cleanup/in-use.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import type { Flags } from '../helm/arguments.ts';
import { applyFlags } from '../helm/translate.ts';
import type { History } from '../records/history.ts';
import { setsLosingClaims } from '../manifests/manifest.ts';
import { applyMethodOf, isPending, manifestOf, type Revision } from '../records/revision.ts';
import { restoredByRollback } from '../rotation/keep-values.ts';
import { removedApiFinder, removedApiProblem } from '../live/apis.ts';
import { onlyIn, type LiveObject } from '../live/objects.ts';
import { attempt, pauseOrGiveUp } from '../session/run-helm.ts';
import type { ReleaseSession } from '../session/release-session.ts';
import { waitForOtherWriters, refuseIfBlocked, refuseIfStoredElsewhere, unlock } from './unlock.ts';

export interface RollbackOptions {
  /** Let a rollback delete a PersistentVolumeClaim, a Namespace or a CRD. */
  readonly allowDataLoss?: boolean | undefined;
  /** How many times Helm may be run for one upgrade, and for one rollback. Default 10. */
  readonly attempts?: number | undefined;
}

interface Policy extends RollbackOptions {
  /** Roll back around what holds data, rather than refuse. */
  readonly keepData?: boolean | undefined;
}

export interface RollbackEffect {
  /** What it deletes, as messages name it. */
  readonly deleted: readonly string[];
  /** What it would delete, were that not kept for its data. */
  readonly kept: readonly LiveObject[];
}

/** Throws if the rollback must not, or cannot, be done. */
export async function checkRollback(
  session: ReleaseSession,
  history: History,
  target: Revision,
  { allowDataLoss, keepData }: Policy,
): Promise<RollbackEffect> {
  refuseIfStoredElsewhere(session, history);
  const newest = history.revisions.at(-1) ?? target;
  const removed = await session.ask((calls) =>
    removedApiFinder(session.cluster.client, calls)([newest, target]),
  );
  if (removed.length > 0) {
    const { reason, remedy } = removedApiProblem(removed, history);
    throw session.error('RollbackRefused', reason, remedy);
  }
  const subject = `a rollback to revision ${target.number} would`;
  const forward = `Go forward instead, with ${commandsFor(history).belay('upgrade', history.name, 'CHART')}`;
  const restored = await session.ask((calls) => restoredByRollback(session.cluster, history, target, calls));
  if (restored.length > 0)
    throw session.error(
      'RollbackRefused',
      `${subject} bring back a replaced certificate, in ${restored.join(', ')}`,
      forward,
    );

  const manifests = [manifestOf(newest), manifestOf(target)] as const;
  const toDelete = await session.survey((scope) => onlyIn(scope, ...manifests));
  const data = allowDataLoss ? [] : await session.survey((scope) => holdingData(scope, toDelete));
  const shed = allowDataLoss ? [] : setsLosingClaims(...manifests, history.namespace);
  const lost = [...(keepData ? [] : data.map(describeData)), ...shed.map((set) => `the claims of ${set}`)];
  if (lost.length > 0)
    throw session.error(
      'RollbackRefused',
      `${subject} delete ${lost.join(', ')}`,
      `${forward}; or add --allow-data-loss.`,
    );
  const passwords = allowDataLoss ? [] : toDelete.filter(({ live }) => holdsGeneratedValue(live, newest));
  const kept = [...data, ...passwords];
  return { deleted: toDelete.flatMap((object) => (kept.includes(object) ? [] : object.identity)), kept };
}

/**
 * Goes back to a revision by its number. A rollback that is itself cut off is cleared and repeated. Resolves to
 * the data that it kept, as messages name it.
 */
export async function rollBack(
  session: ReleaseSession,
  target: Revision,
  flags: Flags,
  policy: Policy,
): Promise<string[]> {
  const helm = await session.cluster.helm();
  const { major } = await helm.version;
  const keptData = new Set<string>();
  for (let number = 1; ;) {
    const history = await waitForOtherWriters(session);
    refuseIfBlocked(session, history);
    const { deleted, kept } = await checkRollback(session, history, target, policy);
    const newest = history.revisions.at(-1);
    if (newest !== undefined && isPending(newest)) {
      await unlock(session, history, newest);
      continue;
    }

    session.patience.say(
      `rolling back to revision ${target.number}${deleted.length > 0 ? `, which deletes ${deleted.join(', ')}` : ''}`,
    );
    for (const object of kept) keptData.add(describeData(object));
    await removeStaleFields(session, history, { next: target, base: newest, hookEvent: 'pre-rollback' });
    const command = {
      verb: 'rollback',
      flags: [...applyFlags('rollback', flags, major, applyMethodOf(target)), '--history-max=0'],
      operand: String(target.number),
    } as const;
    const outcome = await keepingData(session, kept, () => attempt(session, history, command));
    if ('revision' in outcome) {
      session.patience.say(`rolled back, as revision ${outcome.revision.number}`);
      const failures = await cleanUp(session, history, outcome.revision, async () => undefined);
      if (failures) throw failures;
      return [...keptData];
    }
    // Helm 3 trips over an object that exists but is not in the newest manifest. Its failed try puts it there.
    const tripped =
      number === 1 && /no \w+ with the name ".*" found|original object .* not found/.test(outcome.reason);
    const withoutHooks = commandsFor(history).belay('recover', history.name, '--rollback', '--no-hooks');
    const failed = {
      failure: tripped ? 'interrupted' : outcome.failure,
      reason: `the rollback to revision ${target.number} failed: ${outcome.reason}`,
      remedy: `${outcome.remedy ? `${outcome.remedy.replace(/\.$/, '')}. ` : ''}If one of its hooks is at fault: ${withoutHooks}`,
    } as const;
    await pauseOrGiveUp(session, failed, { number: number++, most: policy.attempts ?? 10 });
  }
}
