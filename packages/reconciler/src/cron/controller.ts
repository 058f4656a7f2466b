import { backoff, unlessAborted, BelayError } from '@belay/core';
import { hasStatus, type Collection, type Target } from '@belay/kube';
import { archivingLabel, argoVersion, completedLabel, cronLabel, cronStageLabel } from '@belay/workflow';
import type { Dependencies } from '../dependencies.ts';
import { MetadataCache, type CacheEntry } from '../metadata-cache.ts';
import { retryUntilAborted } from '../retry.ts';
import { WorkQueue, type Reconcile, type ReconcileResult } from '../work-queue.ts';
import { reconcileCron } from './reconcile.ts';

const workers = 16;

/** Watches CronWorkflows and their runs, and reconciles them while leading. Workflows still run if this fails. */
export class CronController {
  readonly #dependencies: Dependencies;
  readonly #crons = new MetadataCache();
  readonly #runs = new MetadataCache();
  /** For each run, the labels that its CronWorkflow depends on. Most changes to a run are only progress. */
  readonly #runLabels = new Map<string, string>();
  #collection: Collection | undefined;
  #queue: WorkQueue | undefined;
  #failures = 0;
  #lastCause: string | undefined;

  constructor(dependencies: Dependencies) {
    this.#dependencies = dependencies;
    this.#crons.onChange = (_, { target, version }) => this.#queue?.add(target, version);
    this.#runs.onChange = (key, entry) => this.#onRunChange(key, entry);
  }

  /** Watches until the signal aborts. `ours` is the label selector for this controller's objects. */
  async run(ours: string, signal: AbortSignal): Promise<void> {
    const { client, workflows } = this.#dependencies;
    const onError = (error: BelayError): number => this.#onError(error);
    // Watching for the CRD would take a cluster-wide right, so a missing one is polled for.
    const resource = await retryUntilAborted(
      () => client.discovery.resolveKind(argoVersion, 'CronWorkflow', { signal, retryMissesFor: 0 }),
      onError,
      signal,
    );
    if (resource === undefined) return;
    const collection = (this.#collection = { resource, namespace: workflows.namespace });
    const source = { client, signal, onError };
    const synced = this.#crons.sync();
    const crons = this.#crons.run({ ...source, collection, labelSelector: ours });
    // Without the right to list CronWorkflows, there is no point in watching their runs.
    await unlessAborted(synced, signal).catch(() => {});
    await this.#runs.run({ ...source, collection: workflows, labelSelector: `${ours},${cronLabel}` });
    await crons;
  }

  /** Schedules runs until the signal aborts. */
  lead(signal: AbortSignal): void {
    const reconcile: Reconcile = (target, failures) => this.#reconcile(target, failures, signal);
    this.#queue = new WorkQueue(reconcile, workers, signal);
    for (const { target } of this.#crons.entries.values()) this.#queue.add(target);
    for (const run of this.#runs.entries.values()) this.#enqueueOwner(run);
  }

  async #reconcile(target: Target, failures: number, signal: AbortSignal): Promise<ReconcileResult> {
    const { log, meters } = this.#dependencies;
    meters.workflowSeen(target.namespace ?? '');
    const fields = { namespace: target.namespace, cronWorkflow: target.name };
    try {
      const result = await reconcileCron(this.#dependencies, target, signal);
      if (result.hasFailed) meters.cronRun(target.namespace ?? '', 'failed');
      // The reason may quote the spec, so it goes into the CronWorkflow's status and not into the log.
      if (result.hasFailed && failures === 0)
        log.warn(fields, 'cannot submit a workflow; its CronWorkflow says why');
      return result;
    } catch (error) {
      const cause = BelayError.from(error).message;
      if (!signal.aborted && !hasStatus(error, 409))
        log.error({ ...fields, cause }, 'cannot update a CronWorkflow; trying again');
      return { hasFailed: true };
    }
  }

  #onRunChange(key: string, run: CacheEntry): void {
    const before = this.#runLabels.get(key);
    const labels = [completedLabel, cronStageLabel, archivingLabel].map((label) => run.labels?.[label]);
    if (this.#runs.entries.has(key)) this.#runLabels.set(key, labels.join());
    else this.#runLabels.delete(key);
    if (this.#runLabels.get(key) !== before) this.#enqueueOwner(run);
  }

  #enqueueOwner({ target: { namespace }, labels }: CacheEntry): void {
    const name = labels?.[cronLabel];
    if (name && this.#collection) this.#queue?.add({ ...this.#collection, namespace, name });
  }

  /** An installation may do without cron, so this only warns, once for each cause. Returns the delay. */
  #onError({ reason: cause }: BelayError): number {
    const message = 'CronWorkflows will not run; check their CRD and the RBAC of the controller';
    if (cause !== this.#lastCause) this.#dependencies.log.warn({ cause }, message);
    this.#lastCause = cause;
    return backoff(this.#failures++, { initial: 1000, max: 60_000 });
  }
}
