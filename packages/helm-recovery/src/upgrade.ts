import { BelayError } from '@belay/core';
import { lastGoodRevision, stateOf } from './diagnosis/diagnose.ts';
import { applyFlags, rollsBackOnFailure, timeoutOf, waits } from './helm/translate.ts';
import type { PreparedUpgrade } from './inputs/prepare.ts';
import { inputsMark, isCurrent } from './preview/current.ts';
import { checkInputs } from './preview/preflight.ts';
import { inputFlags } from './preview/render.ts';
import { failedInHelm } from './records/edit.ts';
import type { History, Release } from './records/history.ts';
import { isPending, type Revision } from './records/revision.ts';
import { withRotatedValues } from './rotation/keep.ts';
import { applyMethodOf, attempt, pauseOrGiveUp, type Attempt } from './turn/attempt.ts';
import { awaitWorkloads, warnOfOrphans } from './turn/aftermath.ts';
import { applyCrds, createNamespace, warnOfSurroundings } from './turn/groundwork.ts';
import { checkRollback, rollBack, type RollbackOptions } from './turn/rollback.ts';
import { Turn, type TurnOptions } from './turn/turn.ts';
import {
  awaitQuiet,
  clearHooks,
  leaveUnlocked,
  refuseIfBlocked,
  unlock,
  warnOfInstallHooks,
} from './turn/unlock.ts';

export interface UpgradeOptions extends TurnOptions, RollbackOptions {
  /** `forward`, the default, repeats the upgrade. `rollback` first goes back to the last revision that worked. */
  readonly recovery?: 'forward' | 'rollback' | undefined;
  /** Leave a release alone that this upgrade would not change. */
  readonly skipIfCurrent?: boolean | undefined;
  /** `apply` also upgrades the chart's `crds/`. Helm by itself only creates them, on install. */
  readonly crds?: 'create' | 'apply' | undefined;
  /** Wait until the workloads, Jobs included, are ready, even without `--wait`. */
  readonly awaitReady?: boolean | undefined;
  /** Never roll back, whatever the flags say. */
  readonly forwardOnly?: boolean | undefined;
}

export interface UpgradeResult extends Release {
  readonly action: 'installed' | 'upgraded' | 'skipped';
  readonly revision: number;
  readonly status: 'deployed';
  /** How many times `helm upgrade` was run. */
  readonly attempts: number;
  /** The dead revisions that were marked failed. */
  readonly cleared: readonly number[];
  readonly backups: readonly string[];
}

/** `helm upgrade --install`, repeated through outages and dead writers until it is done or cannot be. */
export async function upgradeRelease(
  upgrade: PreparedUpgrade,
  options: UpgradeOptions = {},
): Promise<UpgradeResult> {
  await using turn = new Turn(upgrade.cluster, upgrade.release, options, { waits: true });
  try {
    return await new Upgrade(turn, upgrade, options).run();
  } catch (error) {
    await leaveUnlocked(turn);
    throw error;
  }
}

class Upgrade {
  readonly #turn: Turn;
  #upgrade: PreparedUpgrade;
  readonly #options: UpgradeOptions;
  readonly #cleared: Revision[] = [];
  /** Revisions that may have left objects which the final one does not have. */
  readonly #unfinished = new Map<number, Revision>();
  #attempts = 0;
  /** As of before the latest attempt, so never the revision that is on trial. */
  #lastGood: Revision | undefined;

  constructor(turn: Turn, upgrade: PreparedUpgrade, options: UpgradeOptions) {
    this.#turn = turn;
    this.#upgrade = upgrade;
    this.#options = options;
  }

  async run(): Promise<UpgradeResult> {
    const turn = this.#turn;
    const { flags, release } = this.#upgrade;
    await turn.untilServerReady();
    if (flags.isOn('create-namespace')) await createNamespace(turn);
    const history = await this.#unlocked();
    await warnOfSurroundings(turn, history);
    const rotated = await turn.ask((calls) => withRotatedValues(this.#upgrade, calls, history));
    if (rotated.kept.size > 0)
      turn.patience.say(`keeping the rotated ${[...rotated.kept.keys()].join(', ')}`);
    this.#upgrade = rotated.upgrade;
    if (this.#options.crds === 'apply') await applyCrds(turn, this.#upgrade);

    const newest = history.revisions.at(-1);
    const current =
      this.#options.skipIfCurrent && (await turn.survey((site) => isCurrent(this.#upgrade, history, site)));
    const revision = await this.#deploy(history, current ? newest : undefined);
    const isNew = lastGoodRevision(history) === undefined || stateOf(newest) === 'uninstalled';
    return {
      ...release,
      action: current ? 'skipped' : isNew ? 'installed' : 'upgraded',
      revision: revision.number,
      status: 'deployed',
      attempts: this.#attempts,
      cleared: this.#cleared.map(({ number }) => number),
      backups: turn.backups,
    };
  }

  async #deploy(history: History, current: Revision | undefined): Promise<Revision> {
    const { flags } = this.#upgrade;
    const { awaitReady = false } = this.#options;
    try {
      const revision = current ?? (await this.#attemptUntilDeployed(history));
      if (awaitReady || waits(flags)) {
        const jobs = awaitReady || flags.isOn('wait-for-jobs');
        await awaitWorkloads(this.#turn, revision, { jobs, timeout: timeoutOf(flags) });
      }
      await warnOfOrphans(this.#turn, [...this.#unfinished.values()], revision);
      return revision;
    } catch (error) {
      throw rollsBackOnFailure(flags) && !this.#options.forwardOnly && current === undefined
        ? await this.#undo(BelayError.from(error))
        : error;
    }
  }

  async #attemptUntilDeployed(first: History): Promise<Revision> {
    for (let history = first; ; history = await this.#unlocked()) {
      const outcome = await this.#attempt(history);
      if (outcome.failure === undefined) {
        // Helm only logs a deletion that fails, and an outage fails them all.
        if (outcome.outage && this.#lastGood) this.#unfinished.set(this.#lastGood.number, this.#lastGood);
        return outcome.revision;
      }
      if (!this.#turn.changed) await checkInputs(this.#upgrade, this.#turn.reins);
      await pauseOrGiveUp(this.#turn, outcome, {
        number: this.#attempts,
        most: this.#options.attempts ?? 10,
      });
    }
  }

  /** The history, once Helm can upgrade it: no one else at work, no dead revision, and rolled back if asked. */
  async #unlocked(): Promise<History> {
    const turn = this.#turn;
    for (let rolledBack = false; ;) {
      const history = await awaitQuiet(turn, (last) => isPending(last) || failedInHelm(last));
      refuseIfBlocked(turn, history);
      const newest = history.revisions.at(-1);
      if (newest === undefined || !(isPending(newest) || stateOf(newest) === 'failed')) return history;
      // Helm would find a broken values file only after the release had been unlocked, or rolled back.
      if (!turn.changed) await checkInputs(this.#upgrade, turn.reins);
      const cleared = this.#cleared.some(({ number }) => number === newest.number);
      this.#unfinished.set(newest.number, newest);

      const target =
        this.#options.recovery === 'rollback' && !rolledBack ? lastGoodRevision(history) : undefined;
      if (isPending(newest)) {
        if (target) await checkRollback(turn, history, target, this.#options);
        if (await unlock(turn, history, newest)) this.#cleared.push(newest);
      } else if (target) {
        await rollBack(turn, target, this.#upgrade.flags, this.#options);
        rolledBack = true;
      } else {
        if (!cleared) await clearHooks(turn, history, newest);
        if (this.#options.recovery === 'rollback')
          turn.patience.warn('no revision is known to have worked, so it goes forward');
        warnOfInstallHooks(turn, history);
        return history;
      }
    }
  }

  async #attempt(history: History): Promise<Attempt> {
    const turn = this.#turn;
    const upgrade = this.#upgrade;
    const { flags, chart } = upgrade;
    const newest = history.revisions.at(-1);
    const number = (newest?.number ?? 0) + 1;
    this.#lastGood = stateOf(newest) === 'uninstalled' ? undefined : lastGoodRevision(history);
    this.#attempts++;
    // Pruning protects only a deployed revision, and while recovering there may be none.
    const historyMax =
      newest === undefined || stateOf(newest) === 'deployed' ? flags.value('history-max') : '0';
    const mark =
      this.#options.skipIfCurrent && (await turn.survey((site) => inputsMark(upgrade, number, site)));
    const again = this.#attempts > 1 ? ` (attempt ${this.#attempts})` : '';
    turn.patience.say(`${newest ? 'upgrading to' : 'installing'} revision ${number}${again}`);
    return attempt(turn, history, {
      verb: 'upgrade',
      flags: [
        '--install',
        ...inputFlags(upgrade),
        ...applyFlags(flags, upgrade.version.major, applyMethodOf(newest)),
        ...(historyMax === undefined ? [] : [`--history-max=${historyMax}`]),
        ...(mark ? [`--labels=${mark}`] : []),
      ],
      operand: chart.path,
      conceal: (text, spared) => upgrade.conceal(text, spared),
    });
  }

  /** `--atomic`: one rollback by number after the final failure. Gives the error to report. */
  async #undo(failure: BelayError): Promise<BelayError> {
    const turn = this.#turn;
    const target = this.#lastGood;
    const stopped = turn.reins.signal?.aborted || turn.reins.kill?.aborted;
    if (stopped || !turn.changed || !['HelmFailed', 'ConditionFailed', 'TimedOut'].includes(failure.code))
      return failure;
    const { code, object, remedy } = failure;
    const also = (outcome: string): BelayError =>
      new BelayError(code, `${failure.reason.replace(/\.$/, '')}; ${outcome}`, {
        object,
        remedy,
        cause: failure,
      });
    if (target === undefined) return also('there is no revision to roll back to, and Belay never uninstalls');
    try {
      if ((await turn.history()).revisions.at(-1)?.number === target.number) return failure;
      await rollBack(turn, target, this.#upgrade.flags, this.#options);
      return also(`it was rolled back to revision ${target.number}`);
    } catch (error) {
      const refusal = BelayError.from(error);
      return also(
        `it was not rolled back, because ${refusal.reason} (${refusal.remedy?.replace(/\.$/, '') ?? refusal.code})`,
      );
    }
  }
}
