import { describeData } from '../cleanup/data-guard.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import { recoveryStateOf } from '../diagnosis/state.ts';
import type { HelmFlags } from '../helm/arguments.ts';
import { applyFlags } from '../helm/translate.ts';
import type { Revision } from '../records/revision.ts';
import { waitForOtherWriters } from '../session/other-writers.ts';
import { pauseOrGiveUp } from '../session/outcome.ts';
import type { ReleaseSession } from '../session/release-session.ts';
import { runHelm } from '../session/run-helm.ts';
import { checkRollback } from './check-rollback.ts';
import { cleanUp } from './clean-up.ts';
import { protectingData } from './protect-data.ts';
import { undoStaleFieldsEarly } from './undo-stale-fields.ts';
import { unlock } from './unlock.ts';

/**
 * Goes back to a revision by its number. A rollback that is itself cut off is cleared and repeated. Resolves to
 * the data that it kept, as messages name it.
 */
export async function rollBack(
  session: ReleaseSession,
  target: Revision,
  flags: HelmFlags,
  keepData = false,
): Promise<string[]> {
  const { major } = await (await session.cluster.helm()).version;
  const words = [...applyFlags('rollback', flags, major, target.applyMethod), '--history-max=0'];
  const command = { verb: 'rollback', flags: words, operand: String(target.number) } as const;
  const keptData = new Set<string>();
  for (let attempt = 1; ;) {
    const history = await waitForOtherWriters(session);
    const state = recoveryStateOf(history);
    if ('remedy' in state) throw session.error('ReleaseStuck', state.reason, state.remedy);
    const { deleted, kept } = await checkRollback(session, history, target, keepData);
    if (state.kind === 'locked') {
      await unlock(session, history, state.newest);
      continue;
    }

    session.say(`rolling back to ${describeRollback(target, deleted)}`);
    for (const object of kept) keptData.add(describeData(object));
    const base = history.revisions.at(-1);
    await undoStaleFieldsEarly(session, history, { next: target, base, hookEvent: 'pre-rollback' });
    const outcome = await protectingData(session, kept, () => runHelm(session, history, command));
    if ('revision' in outcome) {
      session.say(`rolled back, as revision ${outcome.revision.number}`);
      const failure = await cleanUp(session, history, outcome.revision);
      if (failure) throw failure;
      return [...keptData];
    }
    // Helm 3 fails on an object that exists but is not in the newest manifest. The failed attempt puts it there.
    const mendsItself =
      attempt === 1 && /no \w+ with the name ".*" found|original object .* not found/.test(outcome.reason);
    const withoutHooks = commandsFor(history).belay('recover', history.name, '--rollback', '--no-hooks');
    const failed = {
      failure: mendsItself ? 'interrupted' : outcome.failure,
      reason: `the rollback to revision ${target.number} failed: ${outcome.reason}`,
      remedy: `${outcome.remedy ? `${outcome.remedy.replace(/\.$/, '')}. ` : ''}If one of its hooks is at fault: ${withoutHooks}`,
    } as const;
    await pauseOrGiveUp(session, failed, attempt++);
  }
}

export function describeRollback(target: Revision, deleted: readonly string[]): string {
  return `revision ${target.number}${deleted.length > 0 ? `, which deletes ${deleted.join(', ')}` : ''}`;
}
