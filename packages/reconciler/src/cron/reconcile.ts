import { BelayError, textAt, type JsonObject } from '@belay/core';
import { hasStatus, versionOf, type CallOptions, type Target } from '@belay/kube';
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
  type Restaging,
} from '@belay/workflow';
import type { Context } from '../context.ts';

export type CronContext = Pick<Context, 'client' | 'workflows' | 'instanceId' | 'log'>;

export interface Outcome {
  /** Infinity when only a change can bring more to do. */
  readonly wakeAt: number;
  /** The last version of the CronWorkflow that was read or written. */
  readonly version: string | undefined;
  /** Why a run that is due could not be made. */
  readonly refusal?: string | undefined;
}

/** One look at one CronWorkflow. It decides on fresh reads, never on a watch, and may be cut off anywhere. */
export class Reconciliation {
  readonly #context: CronContext;
  readonly #target: Target;
  readonly #calls: CallOptions;
  #version: string | undefined;

  constructor(context: CronContext, target: Target, signal: AbortSignal) {
    this.#context = context;
    this.#target = target;
    this.#calls = { signal };
  }

  async run(): Promise<Outcome> {
    const { client, instanceId } = this.#context;
    let [tried, refusal]: (string | undefined)[] = [];
    for (;;) {
      const cron = await client.find(this.#target, this.#calls);
      this.#version = versionOf(cron);
      if (cron === undefined || textAt(cron, 'metadata', 'labels', instanceLabel) !== instanceId)
        return this.#letGo();
      const plan = planCron({ cron, runs: await this.#runs({ metadataOnly: true }), refusal, ...clock() });
      if (!(await this.#record(plan))) continue;
      if (plan.submit === undefined || refusal !== undefined) {
        if (plan.surplus.length > 0) await this.#prune(cron);
        return { wakeAt: plan.wakeAt, version: this.#version, refusal };
      }
      const name = textAt(plan.submit.workflow, 'metadata', 'name');
      refusal =
        name === tried
          ? `cannot submit ${name}: a Workflow that is not this CronWorkflow's has that name`
          : await this.#submit(plan.submit);
      tried = name;
    }
  }

  /** False when another writer came first. */
  async #record({ patch, restage }: CronPlan): Promise<boolean> {
    try {
      const options = { ...this.#calls, metadataOnly: true };
      if (patch)
        this.#version = versionOf(await this.#context.client.patch(this.#target, 'merge', patch, options));
    } catch (error) {
      if (hasStatus(error, 404, 409)) return false;
      throw error;
    }
    await this.#restage(restage);
    return true;
  }

  /** Resolves to the server's reason if it refuses. The next plan shows whose a name that is taken is. */
  async #submit({ terminate, workflow }: NonNullable<CronPlan['submit']>): Promise<string | undefined> {
    const { client, workflows, log } = this.#context;
    const { namespace, name: cronWorkflow } = this.#target;
    const name = textAt(workflow, 'metadata', 'name');
    try {
      for (const run of terminate) await this.#change(run, { spec: { shutdown: 'Terminate' } });
      await client.create({ ...workflows, namespace }, workflow, { ...this.#calls, metadataOnly: true });
      log.info({ namespace, cronWorkflow, workflow: name }, 'workflow scheduled');
      return undefined;
    } catch (error) {
      this.#calls.signal?.throwIfAborted();
      return hasStatus(error, 409) ? undefined : `cannot submit ${name}: ${BelayError.from(error).reason}`;
    }
  }

  /** Which runs go depends on when each ended, and only a whole object says that. */
  async #prune(cron: JsonObject): Promise<void> {
    const { surplus } = planCron({ cron, runs: await this.#runs({ metadataOnly: false }), ...clock() });
    // One that still has a stage ended a moment ago, and is not counted yet.
    for (const run of surplus.filter(({ stage }) => stage === undefined)) {
      const options = { propagationPolicy: 'Background', preconditions: { resourceVersion: run.version } };
      await this.#context.client.delete(this.#targetOf(run), options, this.#calls);
    }
  }

  /** Runs that outlive their CronWorkflow must not wait for it. */
  async #letGo(): Promise<Outcome> {
    const { instanceId } = this.#context;
    const ours = instanceSelector(instanceId);
    const runs = await this.#runs({ metadataOnly: true }, ours, cronStageLabel);
    await this.#restage(runs.map((run) => ({ run, stage: null })));
    return { wakeAt: Infinity, version: this.#version };
  }

  async #runs({ metadataOnly }: { metadataOnly: boolean }, ...more: string[]): Promise<CronRun[]> {
    const { client, workflows } = this.#context;
    const { namespace, name } = this.#target;
    // A name that cannot be a label's value has no runs, and a selector with it would be refused.
    if (name.length > maxLabelLength) return [];
    const labelSelector = [`${cronLabel}=${name}`, ...more].join();
    const { items } = await client.list(
      { ...workflows, namespace },
      { ...this.#calls, labelSelector, metadataOnly },
    );
    return items.map(readCronRun);
  }

  async #restage(changes: readonly Restaging[]): Promise<void> {
    for (const { run, stage } of changes)
      await this.#change(run, { metadata: { labels: { [cronStageLabel]: stage } } });
  }

  async #change(run: CronRun, patch: JsonObject): Promise<void> {
    try {
      await this.#context.client.patch(this.#targetOf(run), 'merge', patch, {
        ...this.#calls,
        metadataOnly: true,
      });
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }

  #targetOf({ name }: CronRun): Target {
    return { resource: this.#context.workflows.resource, namespace: this.#target.namespace, name };
  }
}

function clock(): { readonly now: number; readonly localZone: string } {
  // With a TZ that it does not know, Node keeps UTC, and gives its zone no name or this one.
  const { timeZone } = new Intl.DateTimeFormat().resolvedOptions();
  return { now: Date.now(), localZone: timeZone && timeZone !== 'Etc/Unknown' ? timeZone : 'UTC' };
}
