import { awaitsArchive } from '@belay/archive';
import { BelayError, localZone, metadataOf, type JsonObject } from '@belay/core';
import { hasStatus, type Target } from '@belay/kube';
import {
  cronLabel,
  cronStageLabel,
  instanceLabel,
  instanceSelector,
  maxLabelLength,
  planCron,
  readCronRun,
  type CronPlan,
  type CronRun,
} from '@belay/workflow';
import type { Dependencies } from '../dependencies.ts';
import type { ReconcileResult } from '../work-queue.ts';

/** Decides on fresh reads, never on a cache, and is safe to interrupt. `hasFailed` means that a run was refused. */
export async function reconcileCron(
  { client, workflows, instanceId, config, log, meters }: Dependencies,
  target: Target,
  signal: AbortSignal,
): Promise<ReconcileResult> {
  const { namespace, name: cronWorkflow } = target;
  const runs = { ...workflows, namespace };
  const calls = { signal, metadataOnly: true };

  const listRuns = async ({ metadataOnly } = calls, ...terms: string[]): Promise<CronRun[]> => {
    // A name that cannot be a label's value has no runs, and a selector with it would be refused.
    if (cronWorkflow.length > maxLabelLength) return [];
    const labelSelector = [`${cronLabel}=${cronWorkflow}`, ...terms].join();
    return (await client.list(runs, { signal, labelSelector, metadataOnly })).items.map(readCronRun);
  };

  const patchRun = ({ name }: CronRun, patch: JsonObject): Promise<unknown> =>
    client.patch({ ...runs, name }, 'merge', patch, calls).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });

  const setStage = (run: CronRun, stage: string | null): Promise<unknown> =>
    patchRun(run, { metadata: { labels: { [cronStageLabel]: stage } } });

  /** Resolves to the server's reason if it refuses. If the name is taken, the next plan shows by whose Workflow. */
  const submit = async (plan: NonNullable<CronPlan['submit']>): Promise<string | undefined> => {
    const { name } = metadataOf(plan.workflow);
    try {
      for (const run of plan.terminate) await patchRun(run, { spec: { shutdown: 'Terminate' } });
      await client.create(runs, plan.workflow, calls);
      log.info({ namespace, cronWorkflow, workflow: name }, 'workflow scheduled');
      meters.cronRun(namespace ?? '', 'created');
      return undefined;
    } catch (error) {
      signal.throwIfAborted();
      return hasStatus(error, 409) ? undefined : `cannot submit ${name}: ${BelayError.from(error).reason}`;
    }
  };

  /** The history limits go by each run's `finishedAt`, so this lists whole objects. */
  const pruneHistory = async (cron: JsonObject): Promise<void> => {
    const { surplus } = planCron({ cron, runs: await listRuns({ signal, metadataOnly: false }), ...clock() });
    // A run that still has a stage label has only just ended, and is not counted yet.
    for (const { name, version, labels } of surplus.filter(({ stage }) => stage === undefined)) {
      if (awaitsArchive(config().persistence, labels)) continue;
      const options = { propagationPolicy: 'Background', preconditions: { resourceVersion: version } };
      await client.delete({ ...runs, name }, options, { signal });
    }
  };

  let [tried, refusal]: (string | undefined)[] = [];
  for (;;) {
    const cron = await client.find(target, { signal });
    let version = cron?.metadata.resourceVersion;
    if (cron === undefined || cron.metadata.labels?.[instanceLabel] !== instanceId) {
      // The CronWorkflow is gone or has moved, so its runs must not wait for it before they start or expire.
      for (const run of await listRuns(calls, instanceSelector(instanceId), cronStageLabel))
        await setStage(run, null);
      return { version };
    }
    const plan = planCron({ cron, runs: await listRuns(), refusal, ...clock() });
    try {
      if (plan.patch)
        version = (await client.patch(target, 'merge', plan.patch, calls)).metadata.resourceVersion;
    } catch (error) {
      if (hasStatus(error, 404, 409)) continue;
      throw error;
    }
    for (const { run, stage } of plan.restage) await setStage(run, stage);
    if (plan.submit === undefined || refusal !== undefined) {
      if (plan.surplus.length > 0) await pruneHistory(cron);
      return { wakeAt: plan.wakeAt, version, hasFailed: refusal !== undefined };
    }
    const { name } = metadataOf(plan.submit.workflow);
    refusal =
      name === tried
        ? `cannot submit ${name}: a Workflow that is not this CronWorkflow's has that name`
        : await submit(plan.submit);
    tried = name;
  }
}

function clock(): { readonly now: number; readonly localZone: string } {
  return { now: Date.now(), localZone: localZone() };
}
