// Upgrades one cluster of a wave, when it answers and has a place.
import { dirname } from 'node:path';
import { BelayError, describeProblem, formatDuration, onAbort } from '@belay/core';
import { inspectRelease, OperationContext, type HelmCluster } from '@belay/helm-recovery';
import { loadComponents, type ReadyComponent } from '@belay/plan-components';
import type { Store } from '@belay/runner';
import { verdictOf, type ComponentOutcome } from '../outcome.ts';
import { runPlan } from '../run.ts';
import { inspectMember, type FleetOptions } from './member.ts';
import { aboutCluster, notStarted, unreachable, type ClusterOutcome } from './outcome.ts';
import type { Permit, WavePermits } from './permits.ts';
import type { CheckedMember, PreparedFleet } from './prepare.ts';
import { expectAnswer, isAway, unlessAway, untilAway } from './reachability.ts';
import { ReadyRecord, readySince, type ReadySince } from './ready-record.ts';

export const defaultRestartTime = 30_000;

export interface FleetRunOptions extends FleetOptions {
  /** Told of the nodes of a cluster's workflow, which is named after its context. */
  readonly storeFor: (context: string) => Store;
  /** Stops the running components, pauses and checks, and leaves a fleet that the next run can continue. */
  readonly signal?: AbortSignal | undefined;
  /** For how many milliseconds a cluster that goes away in its upgrade keeps its place. Default: 30 seconds. */
  readonly restartTime?: number | undefined;
}

/** What the clusters of one wave have in common. */
export interface WaveRun extends FleetRunOptions {
  readonly fleet: PreparedFleet;
  readonly permits: WavePermits;
  /** Aborted by a failure or an interruption. Then nothing more starts. */
  readonly halt: AbortController;
}

export interface UpgradedCluster {
  readonly outcome: ClusterOutcome<ComponentOutcome>;
  /** Since when it has been as it is now, if it is done and its wave has a pause. */
  readonly readyAt?: number | undefined;
  /** Hides the values of its releases in a text, if it is done. */
  readonly redact?: ((text: string) => string) | undefined;
}

/** Never rejects. A cluster that is away before it has changed waits without a place, and halts nothing. */
export async function upgradeCluster(member: CheckedMember, run: WaveRun): Promise<UpgradedCluster> {
  const { context, cluster } = member;
  const { halt, policy } = run;
  const onProgress = (message: string): void => run.onProgress(context, message);
  let outage = member.outage;
  let waiting: OperationContext | undefined;
  try {
    for (;;) {
      if (outage) {
        waiting ??= new OperationContext('API server', { deadline: policy.deadline, onProgress });
        await waiting.withDeadline(halt.signal, (calls) => cluster.untilReady(calls));
        outage = undefined;
      }
      using permit = await run.permits.acquire(halt.signal);
      try {
        return await takeTurn(member, permit, run);
      } catch (error) {
        if (isAway(error) && !waiting?.pastDeadline) outage = error;
        // Before the place is passed on.
        else if (!isAway(error) && error !== halt.signal.reason) return failed(member, error, run);
        else throw error;
      }
    }
  } catch (error) {
    if (error === halt.signal.reason)
      return { outcome: outage ? unreachable(member, outage) : notStarted(member) };
    const isLate = isAway(error) || BelayError.from(error).code === 'TimedOut';
    return isLate ? { outcome: unreachable(member, error) } : failed(member, error, run);
  }
}

function failed(member: CheckedMember, error: unknown, { halt }: WaveRun): UpgradedCluster {
  halt.abort();
  return { outcome: { ...notStarted(member), status: 'failed', error: aboutCluster(error, member.context) } };
}

/** Rejects only while nothing has changed. */
async function takeTurn(member: CheckedMember, permit: Permit, run: WaveRun): Promise<UpgradedCluster> {
  const { context, cluster, wave } = member;
  const { halt, policy, signal } = run;
  await using copy = cluster.withAccess(cluster.access);
  const ready = await inspectAgain(member, copy, run);
  halt.signal.throwIfAborted();
  const record = new ReadyRecord(run.planFile, member);
  const before = await record.take();

  const upgrading = runPlan(ready, {
    name: context,
    policy,
    signal,
    store: run.storeFor(context),
    beforeComponent: (stopped) => permit.regain(stopped),
    onFailure: () => halt.abort(),
    onWarning: (component, warning) => run.onWarning(`${context}/${component}`, warning),
  });
  const [components] = await Promise.all([upgrading, giveUpWhileAway(member, permit, upgrading, run)]);
  const outcome = { ...notStarted(member), status: verdictOf(components), components };
  if (outcome.status !== 'done') halt.abort();
  const redact = (text: string): string =>
    ready.reduce((rest, { upgrade }) => upgrade.redact(rest, []), text);
  if (outcome.status !== 'done' || wave.pause === 0) return { outcome, redact };

  const revisions = await revisionsOf(copy, components, signal).catch(() => undefined);
  const changed = components.some((component) => 'changed' in component && component.changed);
  const now = Date.now();
  if (revisions === undefined) return { outcome, readyAt: now, redact };
  const after = readySince(before, { revisions, changed, now });
  const warning = await record.save(after);
  if (warning) run.onWarning(context, warning);
  return { outcome, readyAt: after.readyAt, redact };
}

/** The releases as they are now, which may be hours after the checks. The inputs are those that were read then. */
async function inspectAgain(
  member: CheckedMember,
  copy: HelmCluster,
  run: WaveRun,
): Promise<readonly ReadyComponent[]> {
  const { context, components, outage } = member;
  const { shared, identities } = run.fleet;
  const probe = { until: 'ready', signal: run.halt.signal } as const;
  await expectAnswer(copy, probe);
  if (outage) await unlessAway(copy, probe, (signal) => identities.expectDistinct(context, copy, signal));
  const folder = dirname(run.planFile);
  const read = await loadComponents(copy, components, { folder, shared, isUnchecked: true });
  const { ready, problems } = read.loaded
    ? await inspectMember(member, copy, read.loaded, { ...run, signal: run.halt.signal })
    : { ...read, ready: undefined };
  if (ready === undefined)
    throw new BelayError('InvalidValues', problems.map((problem) => describeProblem(problem)).join(' '));
  if (outage) run.onInspected(context, ready);
  return ready;
}

/** An API server that the upgrade restarts is soon back. One that is not must not keep the rest of the wave waiting. */
async function giveUpWhileAway(
  { context, cluster }: CheckedMember,
  permit: Permit,
  upgrading: Promise<unknown>,
  { restartTime: patience = defaultRestartTime, onProgress }: WaveRun,
): Promise<void> {
  const ended = new AbortController();
  const { signal } = ended;
  void Promise.allSettled([upgrading]).then(() => ended.abort());
  while (!signal.aborted) {
    const back = new AbortController();
    const leave = onAbort(signal, () => back.abort());
    try {
      await untilAway(cluster, { until: 'ready', patience, signal });
      const returning = Promise.allSettled([cluster.untilReady({ signal })]).then(() => back.abort());
      await permit.giveUp(back.signal);
      onProgress(context, `away for ${formatDuration(patience)}, so another cluster may start`);
      await returning;
    } catch (error) {
      if (!back.signal.aborted) throw error;
    } finally {
      leave();
    }
  }
}

/** Differs after any upgrade or rollback, and after a reinstall that has come to the same numbers. */
function revisionsOf(
  cluster: HelmCluster,
  components: readonly ComponentOutcome[],
  given: AbortSignal | undefined,
): Promise<ReadySince['revisions']> {
  return unlessAway(cluster, { until: 'ready', signal: given }, async (signal) => {
    const reports = await Promise.all(
      components.map((release) => inspectRelease(cluster, release, { signal })),
    );
    return Object.fromEntries(
      reports.map(({ namespace, name, revision, updated }) => [
        `${namespace}/${name}`,
        `${revision} ${updated}`,
      ]),
    );
  });
}
