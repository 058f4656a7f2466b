import { cleanUp, removeStaleFields } from '../cleanup/clean-up.ts';
import { describeData, holdingData, keepingData } from '../cleanup/data.ts';
import { holdsGeneratedValue } from '../cleanup/in-use.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import type { Flags } from '../helm/arguments.ts';
import { applyFlags } from '../helm/translate.ts';
import type { History } from '../records/history.ts';
import { setsThatShedClaims } from '../records/manifest.ts';
import { applyMethodOf, isPending, manifestOf, type Revision } from '../records/revision.ts';
import { restoredByRollback } from '../rotation/keep.ts';
import { removedApiFinder, removedApiFinding } from '../survey/apis.ts';
import { onlyIn, type LiveObject } from '../survey/live.ts';
import { attempt, pauseOrGiveUp } from './attempt.ts';
import type { Turn } from './turn.ts';
import { awaitQuiet, refuseIfBlocked, refuseIfStoredElsewhere, unlock } from './unlock.ts';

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
  turn: Turn,
  history: History,
  target: Revision,
  { allowDataLoss, keepData }: Policy,
): Promise<RollbackEffect> {
  refuseIfStoredElsewhere(turn, history);
  const newest = history.revisions.at(-1) ?? target;
  const removed = await turn.ask((calls) => removedApiFinder(turn.cluster.client, calls)([newest, target]));
  if (removed.length > 0) {
    const { reason, remedy } = removedApiFinding(removed, history);
    throw turn.error('RollbackRefused', reason, remedy);
  }
  const subject = `a rollback to revision ${target.number} would`;
  const forward = `Go forward instead, with ${commandsFor(history).belay('upgrade', history.name, 'CHART')}`;
  const restored = await turn.ask((calls) => restoredByRollback(turn.cluster, history, target, calls));
  if (restored.length > 0)
    throw turn.error(
      'RollbackRefused',
      `${subject} bring back a replaced certificate, in ${restored.join(', ')}`,
      forward,
    );

  const manifests = [manifestOf(newest), manifestOf(target)] as const;
  const doomed = await turn.survey((site) => onlyIn(site, ...manifests));
  const data = allowDataLoss ? [] : await turn.survey((site) => holdingData(site, doomed));
  const shed = allowDataLoss ? [] : setsThatShedClaims(...manifests, history.namespace);
  const lost = [...(keepData ? [] : data.map(describeData)), ...shed.map((set) => `the claims of ${set}`)];
  if (lost.length > 0)
    throw turn.error(
      'RollbackRefused',
      `${subject} delete ${lost.join(', ')}`,
      `${forward}; or add --allow-data-loss.`,
    );
  const passwords = allowDataLoss ? [] : doomed.filter(({ live }) => holdsGeneratedValue(live, newest));
  const kept = [...data, ...passwords];
  return { deleted: doomed.flatMap((object) => (kept.includes(object) ? [] : object.identity)), kept };
}

/**
 * Goes back to a revision by its number. A rollback that is itself cut off is cleared and repeated. Resolves to
 * the data that it kept, as messages name it.
 */
export async function rollBack(
  turn: Turn,
  target: Revision,
  flags: Flags,
  policy: Policy,
): Promise<string[]> {
  const helm = await turn.cluster.helm();
  const { major } = await helm.version;
  const keptData = new Set<string>();
  for (let number = 1; ;) {
    const history = await awaitQuiet(turn);
    refuseIfBlocked(turn, history);
    const { deleted, kept } = await checkRollback(turn, history, target, policy);
    const newest = history.revisions.at(-1);
    if (newest !== undefined && isPending(newest)) {
      await unlock(turn, history, newest);
      continue;
    }

    turn.patience.say(
      `rolling back to revision ${target.number}${deleted.length > 0 ? `, which deletes ${deleted.join(', ')}` : ''}`,
    );
    for (const object of kept) keptData.add(describeData(object));
    await removeStaleFields(turn, history, { next: target, base: newest, hookEvent: 'pre-rollback' });
    const command = {
      verb: 'rollback',
      flags: [...applyFlags('rollback', flags, major, applyMethodOf(target)), '--history-max=0'],
      operand: String(target.number),
    } as const;
    const outcome = await keepingData(turn, kept, () => attempt(turn, history, command));
    if ('revision' in outcome) {
      turn.patience.say(`rolled back, as revision ${outcome.revision.number}`);
      const remnants = await cleanUp(turn, history, outcome.revision, async () => undefined);
      if (remnants) throw remnants;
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
    await pauseOrGiveUp(turn, failed, { number: number++, most: policy.attempts ?? 10 });
  }
}
