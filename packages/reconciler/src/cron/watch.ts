import { BelayError, sleep, textAt, unlessAborted } from '@belay/core';
import type { Collection } from '@belay/kube';
import { argoVersion, completedLabel, cronLabel, cronStageLabel } from '@belay/workflow';
import { Roster, type Entry } from '../roster.ts';
import type { CronContext } from './reconcile.ts';
import { Scheduler } from './scheduler.ts';

const longestPause = 60_000;

/** Follows CronWorkflows and their runs, and tells the leader's scheduler. Nothing else depends on its working. */
export class CronWatch {
  readonly #context: CronContext;
  readonly #crons = new Roster();
  readonly #runs = new Roster();
  /** For each run, the labels that matter here: most of its changes are only progress. */
  readonly #stages = new Map<string, string>();
  #collection: Collection | undefined;
  #scheduler: Scheduler | undefined;
  #refusals = 0;
  #lastRefusal: string | undefined;

  constructor(context: CronContext) {
    this.#context = context;
    this.#crons.onChange = (_, { target, version }) => this.#scheduler?.hear(target, version);
    this.#runs.onChange = (key, entry) => this.#hearOfRun(key, entry);
  }

  /** `ours` selects this controller's objects. Never ends before the signal aborts. */
  async keep(ours: string, signal: AbortSignal): Promise<void> {
    const { client, workflows } = this.#context;
    const collection = (this.#collection = await this.#find(signal));
    if (collection === undefined) return;
    const watch = { client, signal, onRefusal: (error: BelayError) => this.#pauseAfter(error) };
    const crons = this.#crons.keep({ ...watch, collection, labelSelector: ours });
    // Without the right to see CronWorkflows, there is nothing to be done about their runs.
    await unlessAborted(this.#crons.listed, signal).catch(() => {});
    await this.#runs.keep({ ...watch, collection: workflows, labelSelector: `${ours},${cronLabel}` });
    await crons;
  }

  /** Starts runs until the function that it returns is called. */
  lead(): () => void {
    const scheduler = (this.#scheduler = new Scheduler(this.#context));
    for (const { target } of this.#crons.entries.values()) scheduler.hear(target);
    for (const entry of this.#runs.entries.values()) this.#tellOwner(entry);
    return () => {
      scheduler.end();
      this.#scheduler = undefined;
    };
  }

  #hearOfRun(key: string, entry: Entry): void {
    const before = this.#stages.get(key);
    const labels = [completedLabel, cronStageLabel].map((label) => textAt(entry.labels, label));
    if (this.#runs.entries.has(key)) this.#stages.set(key, labels.join());
    else this.#stages.delete(key);
    if (this.#stages.get(key) !== before) this.#tellOwner(entry);
  }

  #tellOwner({ target: { namespace }, labels }: Entry): void {
    const name = textAt(labels, cronLabel);
    if (name && this.#collection) this.#scheduler?.hear({ ...this.#collection, namespace, name });
  }

  /** Watching for a CRD would take a cluster-wide right, so a missing one is asked for again. */
  async #find(signal: AbortSignal): Promise<Collection | undefined> {
    const { client, workflows } = this.#context;
    while (!signal.aborted) {
      try {
        const resource = await client.discovery.resolveKind(argoVersion, 'CronWorkflow', {
          signal,
          patience: 0,
        });
        return { resource, namespace: workflows.namespace };
      } catch (error) {
        if (!signal.aborted) await sleep(this.#pauseAfter(BelayError.from(error)), signal).catch(() => {});
      }
    }
    return undefined;
  }

  /** An installation may do without cron, so this is a warning, and a new one only for a new cause. */
  #pauseAfter({ reason }: BelayError): number {
    if (reason !== this.#lastRefusal)
      this.#context.log.warn(
        { cause: reason },
        'CronWorkflows will not run; check their CRD and the RBAC of the controller',
      );
    this.#lastRefusal = reason;
    return Math.min(1000 * 2 ** this.#refusals++, longestPause);
  }
}
