import { BelayError, textAt } from '@belay/core';
import { cleanUp } from '../actions/clean-up.ts';
import { keepingData } from '../cleanup/data.ts';
import { earlierRevisions } from '../cleanup/leftovers.ts';
import { lastGoodRevision, stateOf } from '../diagnosis/diagnose.ts';
import { operationFor } from '../helm/operation.ts';
import { applyFlags, rollsBackOnFailure, timeoutOf, waits } from '../helm/translate.ts';
import { chartMentions } from '../inputs/chart-sources.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { inputsLabelFor, unchangedRevision } from '../preview/unchanged.ts';
import { checkInputs } from '../preview/preflight.ts';
import { outputOf, renderFromScratch } from '../helm/render.ts';
import { failedInHelm, markedUninstalled } from '../records/edit.ts';
import type { History, Release } from '../records/history.ts';
import { diffBaseOf, unfinishedRevisions } from '../records/lineage.ts';
import { applyMethodOf, isPending, type Revision } from '../records/revision.ts';
import { deleteImmutable } from '../actions/delete-immutable.ts';
import { prepareRetry, restoreRecord, type Retry } from '../retry/prepare-retry.ts';
import { rotatedLabel, withRotatedValues } from '../rotation/keep-values.ts';
import { findDrift, repairDrift } from '../live/drift.ts';
import { awaitWorkloads } from '../actions/wait-for-workloads.ts';
import { attempt, pauseOrGiveUp, type HelmSuccess, type HelmFailure } from '../session/run-helm.ts';
import {
  applyCrds,
  checkApis,
  createNamespace,
  labelNamespace,
  warnOfSurroundings,
} from '../actions/namespace.ts';
import { checkRollback, rollBack, type RollbackOptions } from '../actions/roll-back.ts';
import { ReleaseSession, type SessionOptions } from '../session/release-session.ts';
import {
  waitForOtherWriters,
  clearHooks,
  edit,
  leaveUnlocked,
  refuseIfBlocked,
  refuseIfStoredElsewhere,
  unlock,
} from '../actions/unlock.ts';

export interface UpgradeOptions extends SessionOptions, RollbackOptions {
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
  await using session = new ReleaseSession(upgrade.cluster, upgrade.release, options, { waits: true });
  try {
    return await new Upgrade(session, upgrade, options).run();
  } catch (error) {
    await leaveUnlocked(session);
    throw error;
  }
}

class Upgrade {
  readonly #session: ReleaseSession;
  #upgrade: PreparedUpgrade;
  readonly #options: UpgradeOptions;
  readonly #cleared: Revision[] = [];
  #isRotated = false;
  #attempts = 0;
  /** As of before the latest attempt, so never the revision that is on trial. */
  #lastGood: Revision | undefined;

  constructor(session: ReleaseSession, upgrade: PreparedUpgrade, options: UpgradeOptions) {
    this.#session = session;
    this.#upgrade = upgrade;
    this.#options = options;
  }

  async run(): Promise<UpgradeResult> {
    const session = this.#session;
    const { flags, release } = this.#upgrade;
    const { crds, skipIfCurrent, notes } = this.#options;
    await session.untilServerReady();
    if (flags.isOn('create-namespace')) await createNamespace(session, this.#upgrade);
    const history = await this.#unlocked();
    warnOfSurroundings(session, history);
    await this.#keepRotated(history);
    if (crds === 'apply') await applyCrds(session, this.#upgrade);

    const current = skipIfCurrent ? await this.#current(history) : undefined;
    const revision = await this.#deploy(history, current);
    return {
      ...release,
      action: current ? 'skipped' : diffBaseOf(history) ? 'upgraded' : 'installed',
      revision: revision.number,
      status: 'deployed',
      attempts: this.#attempts,
      cleared: this.#cleared.map(({ number }) => number),
      backups: session.backups,
      ...(notes && { notes: textAt(revision.body, 'info', 'notes') ?? '' }),
    };
  }

  async #keepRotated(history: History): Promise<void> {
    const { upgrade, kept, wasRotated } = await this.#session.ask((calls) =>
      withRotatedValues(this.#upgrade, calls, history),
    );
    if (kept.size > 0) this.#session.patience.say(`keeping the rotated ${[...kept.keys()].join(', ')}`);
    [this.#upgrade, this.#isRotated] = [upgrade, wasRotated];
  }

  /** The deployed revision, if it is what the upgrade would render and the live objects still match it. */
  #current(history: History): Promise<Revision | undefined> {
    const session = this.#session;
    return session.survey(async (scope) => {
      const same = await unchangedRevision(this.#upgrade, history, scope.calls);
      const drift = same ? await findDrift(scope, same) : [];
      if (same === undefined || drift.length === 0) return same;
      const names = drift.map(({ identity }) => identity).join(', ');
      session.patience.say(`changed or deleted since revision ${same.number}: ${names}`);
      for (const repaired of this.#options.keepLeftovers ? [] : await repairDrift(scope, same, drift)) {
        session.changed = true;
        session.patience.say(`restored ${repaired}`);
      }
      return undefined;
    });
  }

  async #deploy(first: History, current: Revision | undefined): Promise<Revision> {
    const session = this.#session;
    const { flags } = this.#upgrade;
    const { awaitReady = false, keepLeftovers } = this.#options;
    try {
      const { history, revision } = current
        ? { history: first, revision: current }
        : await this.#attemptUntilDeployed(first);
      const fromScratch = async (): Promise<string | undefined> =>
        outputOf(await session.ask((calls) => renderFromScratch(this.#upgrade, revision, calls)));
      const failures = keepLeftovers ? undefined : await cleanUp(session, history, revision, fromScratch);
      if (awaitReady || waits(flags)) {
        const jobs = awaitReady || flags.isOn('wait-for-jobs');
        await awaitWorkloads(session, revision, { jobs, timeout: timeoutOf(flags) });
      }
      if (failures) throw failures;
      return revision;
    } catch (error) {
      throw rollsBackOnFailure(flags) && !this.#options.forwardOnly && current === undefined
        ? await this.#undo(BelayError.from(error))
        : error;
    }
  }

  /** The new revision, and the history from before it, of which Helm may have pruned some. */
  async #attemptUntilDeployed(first: History): Promise<HelmSuccess> {
    const session = this.#session;
    for (let history = first; ; history = await this.#unlocked()) {
      const outcome = await this.#attempt(history);
      if ('revision' in outcome) return { history, revision: outcome.revision };
      if (!session.changed) await checkInputs(this.#upgrade, session.signals);
      const isMended =
        outcome.failure === 'permanent' &&
        rollsBackOnFailure(this.#upgrade.flags) &&
        (await deleteImmutable(session, outcome.reason));
      await pauseOrGiveUp(session, isMended ? { ...outcome, failure: 'interrupted' } : outcome, {
        number: this.#attempts,
        most: this.#options.attempts ?? 10,
      });
    }
  }

  /** The history, once Helm can upgrade it: no one else at work, no dead revision, and rolled back if asked. */
  async #unlocked(): Promise<History> {
    const session = this.#session;
    for (let rolledBack = false; ;) {
      const history = await waitForOtherWriters(session, (last) => isPending(last) || failedInHelm(last));
      refuseIfStoredElsewhere(session, history);
      refuseIfBlocked(session, history);
      const newest = history.revisions.at(-1);
      const uninstalled = newest && markedUninstalled(newest);
      if (uninstalled) {
        await edit(session, history, uninstalled);
        continue;
      }
      if (newest === undefined || !(isPending(newest) || stateOf(newest) === 'failed')) return history;
      // Helm would find a broken values file only after the release had been unlocked, or rolled back.
      if (!session.changed) await checkInputs(this.#upgrade, session.signals);
      const cleared = this.#cleared.some(({ number }) => number === newest.number);

      const target =
        this.#options.recovery === 'rollback' && !rolledBack ? lastGoodRevision(history) : undefined;
      if (isPending(newest)) {
        if (target) await checkRollback(session, history, target, this.#options);
        if (await unlock(session, history, newest)) this.#cleared.push(newest);
      } else if (target) {
        await rollBack(session, target, this.#upgrade.flags, this.#options);
        rolledBack = true;
      } else {
        if (!cleared) await clearHooks(session, history, newest);
        if (this.#options.recovery === 'rollback')
          session.patience.warn('no revision is known to have worked, so it goes forward');
        return history;
      }
    }
  }

  async #attempt(history: History): Promise<HelmSuccess | HelmFailure> {
    const session = this.#session;
    const upgrade = this.#upgrade;
    const { flags, version } = upgrade;
    const newest = history.revisions.at(-1);
    const number = (newest?.number ?? 0) + 1;
    const base = diffBaseOf(history);
    this.#lastGood = base && lastGoodRevision(history);
    this.#attempts++;
    const asksForApis = await chartMentions(upgrade, /apiVersions\.has/i);
    const [unavailable, plain, mark] = await Promise.all([
      asksForApis ? checkApis(session, upgrade, history) : undefined,
      operationFor(upgrade, history),
      session.ask((calls) => inputsLabelFor(upgrade, number, calls)),
    ]);
    if (unavailable) return unavailable;
    const retry: Retry | HelmFailure =
      unfinishedRevisions(history).length > 0
        ? await prepareRetry({
            session,
            upgrade,
            history,
            operation: plain,
            cleansUp: !this.#options.keepLeftovers,
          })
        : { operation: plain, toProtect: [] };
    if ('failure' in retry) return retry;

    const { verb, flags: inputs, chart } = retry.operation;
    // Pruning protects only a deployed revision, and while recovering there may be none.
    const historyMax =
      newest === undefined || stateOf(newest) === 'deployed' ? flags.value('history-max') : '0';
    const labels = [mark, this.#isRotated && version.takesLabels && `${rotatedLabel}=v1`];
    const again = this.#attempts > 1 ? ` (attempt ${this.#attempts})` : '';
    session.patience.say(`${base ? 'upgrading to' : 'installing'} revision ${number}${again}`);
    const words = [
      ...inputs,
      ...applyFlags(verb, flags, version.major, applyMethodOf(newest)),
      ...(historyMax === undefined || verb === 'install' ? [] : [`--history-max=${historyMax}`]),
      ...labels.flatMap((label) => (label ? `--labels=${label}` : [])),
    ];
    const serverSide = version.major === 4 && !words.includes('--server-side=false');
    if (!base && serverSide && flags.isOn('create-namespace')) await labelNamespace(session);
    // Helm need not wait for what can only warn, nor for the decoding that the clean-up will need.
    const meanwhile = async (): Promise<void> => {
      if (!asksForApis) await checkApis(session, upgrade, history);
      earlierRevisions(history);
    };
    const outcome = await keepingData(session, retry.toProtect, () =>
      attempt(session, history, { verb, flags: words, operand: chart, upgrade, meanwhile }),
    );
    if ('failure' in outcome || retry.amended === undefined) return outcome;
    return { ...outcome, revision: await restoreRecord(session, outcome, retry.amended) };
  }

  /** `--atomic`: one rollback by number after the final failure. Gives the error to report. */
  async #undo(failure: BelayError): Promise<BelayError> {
    const session = this.#session;
    const target = this.#lastGood;
    const stopped = session.signals.signal?.aborted || session.signals.kill?.aborted;
    if (stopped || !session.changed || !['HelmFailed', 'ConditionFailed', 'TimedOut'].includes(failure.code))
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
      if ((await session.history()).revisions.at(-1)?.number === target.number) return failure;
      const kept = await rollBack(session, target, this.#upgrade.flags, { ...this.#options, keepData: true });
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
