import { BelayError } from '@belay/core';
import type { UpgradeSession } from '../session/upgrade-session.ts';
import { rollBack } from './roll-back.ts';

/** `--atomic`: one rollback, by number, after the final failure of an upgrade. Resolves to the error to report. */
export async function rollBackOnFailure(session: UpgradeSession, error: unknown): Promise<unknown> {
  const { upgrade, options, lastGood: target, signals } = session;
  if (!upgrade.flags.rollsBackOnFailure || options.forwardOnly || session.attempts === 0) return error;
  const failure = BelayError.from(error);
  const { code, object, remedy } = failure;
  const stopped = signals.signal?.aborted || signals.kill?.aborted;
  if (stopped || !session.changed || !['HelmFailed', 'ConditionFailed', 'TimedOut'].includes(code))
    return failure;

  const details = { object, remedy, cause: failure };
  const also = (outcome: string): BelayError =>
    new BelayError(code, `${failure.reason.replace(/\.$/, '')}; ${outcome}`, details);
  if (target === undefined) return also('there is no revision to roll back to, and Belay never uninstalls');
  try {
    if ((await session.history()).revisions.at(-1)?.number === target.number) return failure;
    const { kept } = await rollBack(session, target, upgrade.flags, { keepData: true });
    const keeping = kept.length > 0 ? `, keeping ${kept.join(', ')}` : '';
    return also(`it was rolled back to revision ${target.number}${keeping}`);
  } catch (cause) {
    const refusal = BelayError.from(cause);
    if (refusal.code === 'CleanupFailed')
      return also(`it was rolled back: ${refusal.reason} (${refusal.remedy})`);
    const advice = refusal.remedy?.replace(/\.$/, '') ?? refusal.code;
    return also(`it was not rolled back, because ${refusal.reason} (${advice})`);
  }
}
