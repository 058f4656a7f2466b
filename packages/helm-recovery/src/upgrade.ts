import { BelayError, textAt } from '@belay/core';
import { cleanUp } from './cleanup/clean-up.ts';
import { keepingData } from './cleanup/data.ts';
import { earlierRevisions } from './cleanup/leftovers.ts';
import { lastGoodRevision, stateOf } from './diagnosis/diagnose.ts';
import { operationFor } from './helm/operation.ts';
import { applyFlags, rollsBackOnFailure, timeoutOf, waits } from './helm/translate.ts';
import { mentions } from './inputs/mentions.ts';
import type { PreparedUpgrade } from './inputs/prepare.ts';
import { inputsMark, sameRevision } from './preview/current.ts';
import { checkInputs } from './preview/preflight.ts';
import { outputOf, renderFromScratch } from './preview/render.ts';
import { failedInHelm, markedUninstalled } from './records/edit.ts';
import type { History, Release } from './records/history.ts';
import { diffBaseOf, unfinishedRevisions } from './records/lineage.ts';
import { applyMethodOf, isPending, type Revision } from './records/revision.ts';
import { deleteImmutable } from './retry/immutable.ts';
import { prepareRetry, restoreRecord, type Retry } from './retry/prepare-retry.ts';
import { rotatedLabel, withRotatedValues } from './rotation/keep.ts';
import { findDrift, repairDrift } from './survey/drift.ts';
import { awaitWorkloads } from './turn/aftermath.ts';
import { attempt, pauseOrGiveUp, type Deployed, type Failed } from './turn/attempt.ts';
import {
  applyCrds,
  checkApis,
  createNamespace,
  labelNamespace,
  warnOfSurroundings,
} from './turn/groundwork.ts';
import { checkRollback, rollBack, type RollbackOptions } from './turn/rollback.ts';
import { Turn, type TurnOptions } from './turn/turn.ts';
import {
  awaitQuiet,
  clearHooks,
  edit,
  leaveUnlocked,
  refuseIfBlocked,
  refuseIfStoredElsewhere,
  unlock,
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
  /** Leave alone what failed revisions left, and what has drifted. */
  readonly keepLeftovers?: boolean | undefined;
  /** Give the chart's notes too. They may hold passwords. */
  readonly notes?: boolean | undefined;
}

export interface UpgradeResult extends Release {
  readonly action: 'installed' | 'upgraded' | 'skipped';
  readonly revision: number;
  readonly status: 'deployed';
  /** How many times Helm tried. */
  readonly attempts: number;
  /** The dead revisions that were marked failed. */
  readonly cleared: readonly number[];
  readonly backups: readonly string[];
  readonly notes?: string | undefined;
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
  #isRotated = false;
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
    const { crds, skipIfCurrent, notes } = this.#options;
    await turn.untilServerReady();
    if (flags.isOn('create-namespace')) await createNamespace(turn, this.#upgrade);
    const history = await this.#unlocked();
    warnOfSurroundings(turn, history);
    await this.#keepRotated(history);
    if (crds === 'apply') await applyCrds(turn, this.#upgrade);

    const current = skipIfCurrent ? await this.#current(history) : undefined;
    const revision = await this.#deploy(history, current);
    return {
      ...release,
      action: current ? 'skipped' : diffBaseOf(history) ? 'upgraded' : 'installed',
      revision: revision.number,
      status: 'deployed',
      attempts: this.#attempts,
      cleared: this.#cleared.map(({ number }) => number),
      backups: turn.backups,
      ...(notes && { notes: textAt(revision.body, 'info', 'notes') ?? '' }),
    };
  }

  async #keepRotated(history: History): Promise<void> {
    const { upgrade, kept, hasLedger } = await this.#turn.ask((calls) =>
      withRotatedValues(this.#upgrade, calls, history),
    );
    if (kept.size > 0) this.#turn.patience.say(`keeping the rotated ${[...kept.keys()].join(', ')}`);
    [this.#upgrade, this.#isRotated] = [upgrade, hasLedger];
  }

  /** The deployed revision, if it is what the upgrade would render and the live objects still match it. */
  #current(history: History): Promise<Revision | undefined> {
    const turn = this.#turn;
    return turn.survey(async (site) => {
      const same = await sameRevision(this.#upgrade, history, site.calls);
      const drift = same ? await findDrift(site, same) : [];
      if (same === undefined || drift.length === 0) return same;
      const names = drift.map(({ identity }) => identity).join(', ');
      turn.patience.say(`changed or deleted since revision ${same.number}: ${names}`);
      for (const repaired of this.#options.keepLeftovers ? [] : await repairDrift(site, same, drift)) {
        turn.changed = true;
        turn.patience.say(`restored ${repaired}`);
      }
      return undefined;
    });
  }

  async #deploy(first: History, current: Revision | undefined): Promise<Revision> {
    const turn = this.#turn;
    const { flags } = this.#upgrade;
    const { awaitReady = false, keepLeftovers } = this.#options;
    try {
      const { history, revision } = current
        ? { history: first, revision: current }
        : await this.#attemptUntilDeployed(first);
      const fromScratch = async (): Promise<string | undefined> =>
        outputOf(await turn.ask((calls) => renderFromScratch(this.#upgrade, revision, calls)));
      const remnants = keepLeftovers ? undefined : await cleanUp(turn, history, revision, fromScratch);
      if (awaitReady || waits(flags)) {
        const jobs = awaitReady || flags.isOn('wait-for-jobs');
        await awaitWorkloads(turn, revision, { jobs, timeout: timeoutOf(flags) });
      }
      if (remnants) throw remnants;
      return revision;
    } catch (error) {
      throw rollsBackOnFailure(flags) && !this.#options.forwardOnly && current === undefined
        ? await this.#undo(BelayError.from(error))
        : error;
    }
  }

  /** The new revision, and the history from before it, of which Helm may have pruned some. */
  async #attemptUntilDeployed(first: History): Promise<Deployed> {
    const turn = this.#turn;
    for (let history = first; ; history = await this.#unlocked()) {
      const outcome = await this.#attempt(history);
      if ('revision' in outcome) return { history, revision: outcome.revision };
      if (!turn.changed) await checkInputs(this.#upgrade, turn.reins);
      const isMended =
        outcome.failure === 'permanent' &&
        rollsBackOnFailure(this.#upgrade.flags) &&
        (await deleteImmutable(turn, outcome.reason));
      await pauseOrGiveUp(turn, isMended ? { ...outcome, failure: 'interrupted' } : outcome, {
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
      refuseIfStoredElsewhere(turn, history);
      refuseIfBlocked(turn, history);
      const newest = history.revisions.at(-1);
      const uninstalled = newest && markedUninstalled(newest);
      if (uninstalled) {
        await edit(turn, history, uninstalled);
        continue;
      }
      if (newest === undefined || !(isPending(newest) || stateOf(newest) === 'failed')) return history;
      // Helm would find a broken values file only after the release had been unlocked, or rolled back.
      if (!turn.changed) await checkInputs(this.#upgrade, turn.reins);
      const cleared = this.#cleared.some(({ number }) => number === newest.number);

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
        return history;
      }
    }
  }

  async #attempt(history: History): Promise<Deployed | Failed> {
    const turn = this.#turn;
    const upgrade = this.#upgrade;
    const { flags, version } = upgrade;
    const newest = history.revisions.at(-1);
    const number = (newest?.number ?? 0) + 1;
    const base = diffBaseOf(history);
    this.#lastGood = base && lastGoodRevision(history);
    this.#attempts++;
    const asksForApis = await mentions(upgrade, /apiVersions\.has/i);
    const [unavailable, plain, mark] = await Promise.all([
      asksForApis ? checkApis(turn, upgrade, history) : undefined,
      operationFor(upgrade, history),
      turn.ask((calls) => inputsMark(upgrade, number, calls)),
    ]);
    if (unavailable) return unavailable;
    const retry: Retry | Failed =
      unfinishedRevisions(history).length > 0
        ? await prepareRetry({
            turn,
            upgrade,
            history,
            operation: plain,
            cleansUp: !this.#options.keepLeftovers,
          })
        : { operation: plain, endangered: [] };
    if ('failure' in retry) return retry;

    const { verb, flags: inputs, chart } = retry.operation;
    // Pruning protects only a deployed revision, and while recovering there may be none.
    const historyMax =
      newest === undefined || stateOf(newest) === 'deployed' ? flags.value('history-max') : '0';
    const labels = [mark, this.#isRotated && version.takesLabels && `${rotatedLabel}=v1`];
    const again = this.#attempts > 1 ? ` (attempt ${this.#attempts})` : '';
    turn.patience.say(`${base ? 'upgrading to' : 'installing'} revision ${number}${again}`);
    const words = [
      ...inputs,
      ...applyFlags(verb, flags, version.major, applyMethodOf(newest)),
      ...(historyMax === undefined || verb === 'install' ? [] : [`--history-max=${historyMax}`]),
      ...labels.flatMap((label) => (label ? `--labels=${label}` : [])),
    ];
    const serverSide = version.major === 4 && !words.includes('--server-side=false');
    if (!base && serverSide && flags.isOn('create-namespace')) await labelNamespace(turn);
    // Helm need not wait for what can only warn, nor for the decoding that the clean-up will need.
    const meanwhile = async (): Promise<void> => {
      if (!asksForApis) await checkApis(turn, upgrade, history);
      earlierRevisions(history);
    };
    const outcome = await keepingData(turn, retry.endangered, () =>
      attempt(turn, history, { verb, flags: words, operand: chart, upgrade, meanwhile }),
    );
    if ('failure' in outcome || retry.amended === undefined) return outcome;
    return { ...outcome, revision: await restoreRecord(turn, outcome, retry.amended) };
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
      const kept = await rollBack(turn, target, this.#upgrade.flags, { ...this.#options, keepData: true });
      return also(
        `it was rolled back to revision ${target.number}${kept.length > 0 ? `, keeping ${kept.join(', ')}` : ''}`,
      );
    } catch (error) {
      const refusal = BelayError.from(error);
      if (refusal.code === 'CleanupFailed')
        return also(`it was rolled back: ${refusal.reason} (${refusal.remedy})`);
      return also(
        `it was not rolled back, because ${refusal.reason} (${refusal.remedy?.replace(/\.$/, '') ?? refusal.code})`,
      );
    }
  }
}
