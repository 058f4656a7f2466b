import { commandsFor } from '../diagnosis/commands.ts';
import type { Flags } from '../helm/arguments.ts';
import { applyFlags } from '../helm/translate.ts';
import type { History } from '../records/history.ts';
import { holdsData, setsThatLoseClaims } from '../records/manifest.ts';
import { isPending, manifestOf, type Revision } from '../records/revision.ts';
import { removedApiFinder, removedApiFinding } from '../survey/apis.ts';
import { onlyIn } from '../survey/live.ts';
import { applyMethodOf, attempt, pauseOrGiveUp } from './attempt.ts';
import type { Turn } from './turn.ts';
import { awaitQuiet, refuseIfBlocked, unlock } from './unlock.ts';

export interface RollbackOptions {
  /** Let a rollback delete a PersistentVolumeClaim, a Namespace or a CRD. */
  readonly allowDataLoss?: boolean | undefined;
  /** How many times Helm may be run for one upgrade, and for one rollback. Default 10. */
  readonly attempts?: number | undefined;
}

/** What a rollback would delete. Throws if it must not, or cannot, be done. */
export async function checkRollback(
  turn: Turn,
  history: History,
  target: Revision,
  options: RollbackOptions,
): Promise<string[]> {
  const newest = history.revisions.at(-1) ?? target;
  const removed = await turn.ask((calls) => removedApiFinder(turn.cluster.client, calls)([newest, target]));
  if (removed.length > 0) {
    const { reason, remedy } = removedApiFinding(removed, history);
    throw turn.error('RollbackRefused', reason, remedy);
  }
  const manifests = [manifestOf(newest), manifestOf(target)] as const;
  const precious = options.allowDataLoss
    ? []
    : [
        ...(await turn.survey((site) => onlyIn(site, manifests, holdsData))),
        ...setsThatLoseClaims(...manifests, history.namespace).map((set) => `the claims of ${set}`),
      ];
  if (precious.length > 0) {
    const forward = commandsFor(history).belay('upgrade', history.name, 'CHART');
    const remedy = `Go forward instead, with ${forward}; or add --allow-data-loss.`;
    throw turn.error(
      'RollbackRefused',
      `a rollback to revision ${target.number} would delete ${precious.join(', ')}`,
      remedy,
    );
  }
  return turn.survey((site) => onlyIn(site, manifests));
}

/** Goes back to a revision by its number. A rollback that is itself cut off is cleared and repeated. */
export async function rollBack(
  turn: Turn,
  target: Revision,
  flags: Flags,
  options: RollbackOptions,
): Promise<void> {
  const helm = await turn.cluster.helm();
  const { major } = await helm.version;
  for (let number = 1; ;) {
    const history = await awaitQuiet(turn);
    refuseIfBlocked(turn, history);
    const doomed = await checkRollback(turn, history, target, options);
    const newest = history.revisions.at(-1);
    if (newest !== undefined && isPending(newest)) {
      await unlock(turn, history, newest);
      continue;
    }

    turn.patience.say(
      `rolling back to revision ${target.number}${doomed.length > 0 ? `, which deletes ${doomed.join(', ')}` : ''}`,
    );
    const outcome = await attempt(turn, history, {
      verb: 'rollback',
      flags: [...applyFlags(flags, major, applyMethodOf(target)), '--history-max=0'],
      operand: String(target.number),
    });
    if (outcome.failure === undefined)
      return turn.patience.say(`rolled back, as revision ${outcome.revision.number}`);
    // Helm 3 trips over an object that exists but is not in the newest manifest. Its failed try puts it there.
    const tripped =
      number === 1 && /no \w+ with the name ".*" found|original object .* not found/.test(outcome.reason);
    const withoutHooks = commandsFor(history).belay('recover', history.name, '--rollback', '--no-hooks');
    const failed = {
      ...outcome,
      failure: tripped ? 'interrupted' : outcome.failure,
      reason: `the rollback to revision ${target.number} failed: ${outcome.reason}`,
      remedy: outcome.remedy ?? `If one of its hooks is at fault: ${withoutHooks}`,
    } as const;
    await pauseOrGiveUp(turn, failed, { number: number++, most: options.attempts ?? 10 });
  }
}
