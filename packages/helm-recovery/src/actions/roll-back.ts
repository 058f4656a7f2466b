import { describeData } from '../cleanup/data-guard.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import { recoveryStateOf } from '../diagnosis/state.ts';
import type { HelmFlags } from '../helm/arguments.ts';
import { applyFlags } from '../helm/translate.ts';
import { inAnotherGroup } from '../live/objects.ts';
import type { History } from '../records/history.ts';
import { displacedRevision } from '../records/lineage.ts';
import type { Revision } from '../records/revision.ts';
import { waitForOtherWriters } from '../session/other-writers.ts';
import { pauseOrGiveUp } from '../session/outcome.ts';
import type { ReleaseSession } from '../session/release-session.ts';
import { runHelm } from '../session/run-helm.ts';
import { checkRollback, rollbackHooksOf } from './check-rollback.ts';
import { cleanUp } from './clean-up.ts';
import { protectingData } from './protect-data.ts';
import { undoStaleFieldsEarly } from './undo-stale-fields.ts';
import { unlock } from './unlock.ts';

export interface FinishedRollback {
  /** The new revision. */
  readonly revision: Revision;
  /** How many times Helm tried. */
  readonly attempts: number;
  /** The dead revisions that were marked failed. */
  readonly cleared: readonly number[];
  /** The data that it kept, as messages name it. */
  readonly kept: readonly string[];
}

interface RollbackSettings {
  /** Protect data that is in the way, instead of refusing. */
  readonly keepData?: boolean;
  /** How many revisions Helm may prune the history to. By default it prunes none. */
  readonly historyMax?: number;
}

/** Goes back to a revision by its number. A rollback that is itself cut off is cleared and repeated. */
export async function rollBack(
  session: ReleaseSession,
  target: Revision,
  flags: HelmFlags,
  { keepData = false, historyMax = 0 }: RollbackSettings = {},
): Promise<FinishedRollback> {
  const { major } = await (await session.cluster.helm()).version;
  const keptData = new Set<string>();
  const cleared: number[] = [];
  let wasFixed = false;
  for (let attempt = 1; ;) {
    const history = await waitForOtherWriters(session);
    const state = recoveryStateOf(history);
    if ('remedy' in state) throw session.error('ReleaseStuck', state.reason, state.remedy);
    const { deleted, kept } = await checkRollback(session, history, target, keepData);
    if (state.kind === 'locked') {
      if (await unlock(session, history, state.newest)) cleared.push(state.newest.number);
      continue;
    }

    session.say(`rolling back to ${describeRollback(target, deleted)}`);
    for (const object of kept) keptData.add(describeData(object));
    const base = history.revisions.at(-1);
    const displaced = displacedRevision(history, target);
    await undoStaleFieldsEarly(session, history, {
      next: target,
      base,
      displaced,
      hookEvent: 'pre-rollback',
    });
    const words = [
      ...applyFlags('rollback', flags, major, target.applyMethod),
      `--history-max=${historyLimit(history, target, historyMax)}`,
    ];
    const command = { verb: 'rollback', flags: words, operand: String(target.number) } as const;
    const regrouped = await session.request((scope) =>
      inAnotherGroup(scope, base?.manifest ?? '', target.manifest),
    );
    const outcome = await protectingData(session, [...kept, ...regrouped], () =>
      runHelm(session, history, command),
    );
    if ('revision' in outcome) {
      session.say(`rolled back, as revision ${outcome.revision.number}`);
      const failure = await cleanUp(session, history, outcome.revision);
      if (failure) throw failure;
      return { revision: outcome.revision, attempts: attempt, cleared, kept: [...keptData] };
    }
    // Helm 3 fails on an object that exists but is not in the newest manifest. The failed attempt puts it there.
    const fixesItself: boolean =
      !wasFixed && /no \w+ with the name ".*" found|original object .* not found/.test(outcome.reason);
    wasFixed ||= fixesItself;
    const withoutHooks = commandsFor(history).belay('rollback', history.name, command.operand, '--no-hooks');
    const ranHooks = rollbackHooksOf(target).length > 0 && !flags.isOn('no-hooks');
    const remedies = [
      outcome.remedy?.replace(/\.$/, ''),
      ranHooks && `If one of its hooks is at fault: ${withoutHooks}`,
    ];
    const failed = {
      failure: fixesItself ? 'interrupted' : outcome.failure,
      reason: `the rollback to revision ${target.number} failed: ${outcome.reason}`,
      remedy: remedies.filter(Boolean).join('. ') || 'Fix the cause, and repeat the rollback.',
    } as const;
    await pauseOrGiveUp(session, failed, attempt++);
  }
}

/** Helm prunes before it starts, and another attempt needs the target. While recovering, nothing is pruned. */
export function historyLimit({ revisions }: History, target: Revision, wanted: number): number {
  if (wanted === 0 || revisions.at(-1)?.status !== 'deployed') return 0;
  return Math.max(wanted, revisions.filter(({ number }) => number >= target.number).length + 1);
}

export function describeRollback(target: Revision, deleted: readonly string[]): string {
  return `revision ${target.number}${deleted.length > 0 ? `, which deletes ${deleted.join(', ')}` : ''}`;
}
