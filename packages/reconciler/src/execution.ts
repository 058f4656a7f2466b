import { BelayError, objectAt, onAbort, overlay, Secrets, type JsonObject } from '@belay/core';
import { hasStatus, versionOf, type Target } from '@belay/kube';
import {
  fitted,
  statusOf,
  attendant,
  podValidators,
  templatesIn,
  WorkflowRun,
  type LockTable,
} from '@belay/runner';
import { argo, delegating, type PodOfStep } from '@belay/runner/pods';
import {
  holdingsIn,
  isFailure,
  isFinished,
  readStatus,
  timestamp,
  type NodeStatus,
  type Workflow,
  type WorkflowStatus,
} from '@belay/workflow';
import { cleanUpLabel, labelFor } from './clean-up-rules.ts';
import { tidyStep } from './clean-up.ts';
import type { Context } from './context.ts';
import { isOursToRun, ObjectStore, Superseded } from './object-store.ts';
import { completedLabel, isTooLarge, open, withDefaults } from './stored.ts';

const tooLarge =
  'the status is too large to store. Split the workflow into child workflows, or pass less data in parameters and outputs.';
/** Of one workflow: a flood of them helps no one. */
const mostEvents = 20;

/** What a term gives each of its executions. */
export interface Office {
  readonly signal: AbortSignal;
  readonly locks: LockTable;
  readonly onKnown: () => void;
}

/** One Workflow, from whatever is stored of it to its end. A restart and `argo retry` take the same path. */
export class Execution {
  readonly #context: Context;
  readonly #target: Target;
  /** Aborts when this controller stops leading. */
  readonly #term: AbortSignal;
  readonly #pods = new Map<string, PodOfStep>();
  /** More people can read Events than can read Workflows. */
  readonly #secrets = new Secrets();
  readonly #told = new Set<string>();
  #running: { readonly run: WorkflowRun; readonly store: ObjectStore } | undefined;
  #heard: string | undefined;
  #leaving = false;
  readonly #locks: LockTable;
  /** Says that the lock table has heard all that this workflow held and waited for. */
  readonly #onKnown: () => void;

  constructor(context: Context, target: Target, { signal: term, locks, onKnown }: Office) {
    this.#locks = locks;
    this.#onKnown = onKnown;
    this.#context = context;
    this.#target = target;
    this.#term = term;
  }

  /** Tells it of a version of its object, which may be the deleted one. */
  hear(version: string | undefined): void {
    this.#heard = version;
    if (this.#running?.store.hear(version)) this.#running.run.nudge();
  }

  leave(): void {
    this.#leaving = true;
    this.#running?.run.leave();
  }

  /** Resolves, when there is no more to do, to the last version that it saw. */
  async drive(): Promise<string | undefined> {
    const { client, instanceId, config } = this.#context;
    for (;;) {
      const read = await client.find(this.#target, { signal: this.#term, patient: true });
      const isOurs = read !== undefined && isOursToRun(read, instanceId);
      this.#restoreLocks(isOurs ? read : undefined);
      if (!isOurs || this.#leaving) return versionOf(read);
      const object = withDefaults(read, config().workflowDefaults);
      try {
        return await this.#run(object);
      } catch (thrown) {
        if (this.#leaving || this.#term.aborted) return undefined;
        if (thrown instanceof Superseded) continue;
        const latest = this.#running?.store.object ?? object;
        await this.#abandon(latest, 'Error', this.#explain(thrown));
      } finally {
        this.#running = undefined;
        this.#onKnown();
      }
    }
  }

  #restoreLocks(object: JsonObject | undefined): void {
    const { phase, synchronization } = objectAt(object, 'status') ?? {};
    const { status } = readStatus({ phase, synchronization });
    this.#locks.restore(
      `${this.#target.namespace}/${this.#target.name}`,
      holdingsIn(status?.phase ? status.synchronization : undefined),
    );
    if (status?.synchronization === undefined) this.#onKnown();
  }

  /** Why the workflow cannot go on. Throws when it can, once the controller's own rights are mended. */
  #explain(thrown: unknown): string {
    if (isTooLarge(thrown)) return tooLarge;
    const error = BelayError.from(thrown);
    if (error.code === 'Internal')
      this.#context.log.error({ ...this.#name, err: error.cause }, 'a workflow met a bug');
    else if (!hasStatus(error, 400, 422)) throw error;
    return error.message;
  }

  async #run(object: JsonObject): Promise<string | undefined> {
    const context = this.#context;
    const opened = await open(object, context, this.#term);
    if (opened.workflow === undefined) {
      await this.#abandon(object, 'Failed', opened.fault);
      throw new Superseded();
    }
    const { workflow, status } = opened;
    let phase = status.phase;
    const store = new ObjectStore(
      context,
      { ...opened, target: this.#target, object },
      this.#term,
      (changed, progress) => {
        const hasBegun = progress.status.phase !== 'Pending';
        if (hasBegun && (phase ?? 'Pending') === 'Pending') this.#announce(object, { phase: 'Running' });
        if (progress.status.finishedAt) this.#announce(object, progress.status);
        phase = progress.status.phase;
        for (const node of changed) if (isFinished(node)) this.#afterStep(object, workflow, node);
      },
    );
    const onWarning = (node: string, warning: string): void =>
      this.#warn(object, 'WorkflowNodeWarning', `${node}: ${warning}`);
    const perform = delegating({
      ...context,
      workflow,
      settings: context.config,
      onPod: (node, pod) => this.#pods.set(node, pod),
      onSecret: (value) => this.#secrets.add(value),
      onWarning,
    });
    const find = templatesIn(context.client, this.#target.namespace, { signal: this.#term });
    const errands = attendant({
      client: context.client,
      workflow,
      stored: true,
      locks: this.#locks,
      find,
      validators: podValidators,
      onWarning,
    });
    store.hear(this.#heard);
    if (this.#leaving) return undefined;
    this.#term.throwIfAborted();
    const run = new WorkflowRun(workflow, { perform, store, stored: status, attendant: errands });
    void run.underWay.then(this.#onKnown);
    this.#running = { run, store };
    await run.finished.finally(onAbort(this.#term, () => run.detach()));
    this.#restoreLocks(undefined);
    return versionOf(store.object);
  }

  #afterStep(object: JsonObject, workflow: Workflow, node: NodeStatus): void {
    const { id, name, type, phase, message = '' } = node;
    if (isFailure(phase) && !type.endsWith('Group') && !message.startsWith("child '")) {
      this.#warn(object, `WorkflowNode${phase}`, `${phase} node ${name}: ${message}`);
    }
    const pod = this.#pods.get(id);
    this.#pods.delete(id);
    if (pod === undefined) return;
    tidyStep(this.#context, { workflow, node, pod }, { signal: this.#term }).catch((error: unknown) => {
      if (!this.#term.aborted)
        this.#context.log.warn(
          { ...this.#name, pod: pod.name, cause: BelayError.from(error).reason },
          'cannot tidy up a pod',
        );
    });
  }

  /** Ends a workflow that the engine cannot. The clean-up that it asks for stops any pods. Always read it again. */
  async #abandon(object: JsonObject, phase: 'Failed' | 'Error', message: string): Promise<void> {
    const { status: stored } = await statusOf(object);
    const now = timestamp(Date.now());
    const ended = Object.values(stored?.nodes ?? {}).map(
      (node) => [node.id, isFinished(node) ? node : { ...node, phase, finishedAt: now }] as const,
    );
    const outcome = {
      phase,
      message,
      startedAt: stored?.startedAt ?? now,
      finishedAt: now,
      synchronization: undefined,
      conditions: [{ type: 'Completed', status: 'True' }],
    };
    const labels = {
      [`${argo}/phase`]: phase,
      [completedLabel]: 'true',
      [cleanUpLabel]: labelFor(Date.now()),
    };
    const metadata = overlay(objectAt(object, 'metadata') ?? {}, { labels, managedFields: null });
    const write = async (status: JsonObject): Promise<unknown> =>
      this.#context.client.replace(this.#target, await fitted({ ...object, metadata, status }), {
        signal: this.#term,
        metadataOnly: true,
      });
    try {
      await write({ ...stored, ...outcome, nodes: Object.fromEntries(ended) }).catch((error: unknown) => {
        if (!isTooLarge(error) && !hasStatus(error, 400, 422)) throw error;
        return write(outcome);
      });
      this.#announce(object, outcome);
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
    }
  }

  #announce(object: JsonObject, { phase = 'Running', message, startedAt = '' }: WorkflowStatus): void {
    const { events, log, meters } = this.#context;
    log.info({ ...this.#name, phase }, phase === 'Running' ? 'workflow started' : 'workflow finished');
    if (phase !== 'Running')
      meters.workflowFinished(phase, Math.max((Date.now() - Date.parse(startedAt)) / 1000, 0) || 0);
    if (phase === 'Running') events.record(object, 'Normal', 'WorkflowRunning', 'Workflow Running');
    else if (phase === 'Succeeded')
      events.record(object, 'Normal', 'WorkflowSucceeded', 'Workflow completed');
    else events.record(object, 'Warning', 'WorkflowFailed', this.#secrets.conceal(message ?? phase));
  }

  #warn(object: JsonObject, reason: string, message: string): void {
    if (this.#told.size >= mostEvents || this.#told.has(message)) return;
    this.#told.add(message);
    this.#context.events.record(object, 'Warning', reason, this.#secrets.conceal(message));
  }

  get #name(): object {
    return { namespace: this.#target.namespace, workflow: this.#target.name };
  }
}
