// Runs a fleet wave by wave. Each cluster is upgraded, waits out its wave's pause, and is checked.
import { dirname } from 'node:path';
import { formatDuration, onAbort, sleep } from '@belay/core';
import type { ComponentOutcome } from '../outcome.ts';
import { runCheck } from './check.ts';
import { defaultRestartTime, upgradeCluster, type FleetRunOptions, type WaveRun } from './cluster-upgrade.ts';
import { aboutCluster, blockedFleet, notStarted, type ClusterOutcome } from './outcome.ts';
import { WavePermits } from './permits.ts';
import type { CheckedMember, PreparedFleet } from './prepare.ts';
import { expectAnswer, isAway } from './reachability.ts';
import { ReadyRecord } from './ready-record.ts';

type Outcome = ClusterOutcome<ComponentOutcome>;

/** A wave starts only when every cluster before it is done. After a failure no cluster starts, and running ones finish. */
export async function runFleet(fleet: PreparedFleet, options: FleetRunOptions): Promise<Outcome[]> {
  const blocked = blockedFleet(fleet.members);
  if (blocked !== undefined) return blocked;
  const halt = new AbortController();
  const leave = onAbort(options.signal, () => halt.abort());
  const waves = [...new Set(fleet.members.map(({ wave }) => wave))];
  const outcomes: Outcome[] = [];
  for (const wave of waves) {
    const members = fleet.members.filter((member) => member.wave === wave);
    if (options.signal?.aborted || outcomes.some(({ status }) => status !== 'done')) {
      outcomes.push(...members.map(notStarted));
      continue;
    }
    const contexts = members.map(({ context }) => context).join(', ');
    options.onProgress(`wave ${wave.name}`, `${contexts}; at most ${wave.maxParallel} at once`);
    const run = { ...options, fleet, halt, permits: new WavePermits(wave.maxParallel) };
    const isLast = wave === waves.at(-1);
    outcomes.push(...(await Promise.all(members.map((member) => runMember(member, run, isLast)))));
  }
  leave();
  return outcomes;
}

async function runMember(member: CheckedMember, run: WaveRun, isLastWave: boolean): Promise<Outcome> {
  const { context, wave } = member;
  const { halt, signal, planFile } = run;
  const { outcome, readyAt, redact = String } = await upgradeCluster(member, run);
  if (outcome.status !== 'done' || (isLastWave && wave.check === undefined)) return outcome;
  try {
    const remaining = readyAt === undefined ? 0 : readyAt + wave.pause - Date.now();
    if (remaining > 0) {
      halt.signal.throwIfAborted();
      run.onProgress(context, `pausing for ${formatDuration(remaining)}`);
      await sleep(remaining, halt.signal);
    } else if (readyAt !== undefined && outcome.components.every(({ action }) => action === 'skipped'))
      run.onProgress(context, 'its pause is over, and nothing has changed since');
    // The pause is there for a fault to show, and this one needs no check to find it.
    if (readyAt !== undefined) {
      const patience = Math.min(run.restartTime ?? defaultRestartTime, run.policy.deadline ?? Infinity);
      await expectAnswer(member.cluster, { until: 'ready', patience, signal });
    }
    if (wave.check === undefined) return outcome;
    signal?.throwIfAborted();
    run.onProgress(context, 'running the check');
    const failure = await runCheck(member, wave.check, { folder: dirname(planFile), signal, redact });
    if (failure === undefined) return { ...outcome, check: 'passed' };
    halt.abort();
    // Whatever fixes the cluster has to last through a whole pause too.
    await new ReadyRecord(planFile, member).take();
    return { ...outcome, status: 'failed', check: 'failed', error: aboutCluster(failure, context) };
  } catch (error) {
    if (error === halt.signal.reason || signal?.aborted) return { ...outcome, status: 'stopped' };
    if (isAway(error)) {
      await new ReadyRecord(planFile, member).take().catch(() => undefined);
      return { ...outcome, status: 'unreachable', error: aboutCluster(error, context) };
    }
    halt.abort();
    return { ...outcome, status: 'failed', error: aboutCluster(error, context) };
  }
}
