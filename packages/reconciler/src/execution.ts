import { BelayError, objectAt, onAbort, Secrets, type JsonObject } from '@belay/core';
import { hasStatus, uidOf, versionOf, type Target } from '@belay/kube';
import type { PodOfStep } from '@belay/pods';
import {
  asServiceAccount,
  createRuntime,
  templatesIn,
  WorkflowRun,
  type Admission,
  type LockTable,
} from '@belay/runner';
import { heldLocksIn, isFinished, readStatus, type NodeStatus, type Workflow } from '@belay/workflow';
import { abandon, type Abandonment } from './abandon.ts';
import { tidyStep } from './clean-up.ts';
import type { Context } from './context.ts';
import { Herald } from './herald.ts';
import { isOursToRun, ObjectStore, Superseded } from './object-store.ts';
import { isTooLarge, open, readStored, withDefaults } from './stored.ts';

const tooLarge =
  'the status is too large to store. Split the workflow into child workflows, or pass less data in parameters and outputs.';

/** What a term gives each of its executions. */
export interface Office {
  readonly signal: AbortSignal;
  readonly locks: LockTable;
  readonly place: Admission;
  readonly onKnown: () => void;
}

/** One Workflow, from whatever is stored of it to its end. A restart and `argo retry` take the same path. */
export class Execution {
  readonly #context: Context;
  readonly #target: Target;
  /** Aborts when this controller stops leading. */
  readonly #term: AbortSignal;

  readonly #secrets = new Secrets();
  #running: { readonly run: WorkflowRun; readonly store: ObjectStore } | undefined;
  #heard: string | undefined;
  #leaving = false;
  readonly #locks: LockTable;
  readonly #place: Admission;
  /** Says that the lock table has heard all that this workflow held and waited for. */
  readonly #onKnown: () => void;

  constructor(context: Context, target: Target, { signal: term, locks, place, onKnown }: Office) {
    this.#locks = locks;
    this.#place = place;
    this.#onKnown = onKnown;
    this.#context = context;
    this.#target = target;
    this.#term = term;
  }

  /** Tells it of a version of its object, which may be the deleted one. */
  hear(version: string | undefined): void {
    this.#heard = version;
    if (this.#running?.store.hear(version)) this.#running.run.sync();
  }

  leave(): void {
    this.#leaving = true;
    this.#running?.run.drain();
  }

  /** Resolves, when there is no more to do, to the last version that it saw. */
  async drive(): Promise<string | undefined> {
    const { client, instanceId, config } = this.#context;
    for (;;) {
      await this.#place.acquire();
      if (this.#leaving) return undefined;
      const read = await readStored(client, this.#target, this.#term);
      const isOurs = read !== undefined && isOursToRun(read, instanceId);
      this.#restoreLocks(isOurs ? read : undefined);
      if (!isOurs || this.#leaving) return versionOf(read);
      const object = withDefaults(read, config().workflowDefaults);
      const { name, namespace } = this.#target;
      const herald = new Herald(this.#context, { name, namespace, uid: uidOf(read) }, this.#secrets);
      try {
        return await this.#run(object, herald);
      } catch (thrown) {
        if (this.#leaving || this.#term.aborted) return undefined;
        if (thrown instanceof Superseded) continue;
        const latest = this.#running?.store.object ?? object;
        await this.#abandon({ object: latest, phase: 'Error', message: this.#explain(thrown) }, herald);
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
      heldLocksIn(status?.phase ? status.synchronization : undefined),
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

  async #run(object: JsonObject, herald: Herald): Promise<string | undefined> {
    const context = this.#context;
    const opened = await open(object, context, this.#term);
    if (opened.workflow === undefined) {
      await this.#abandon({ object, phase: 'Failed', message: opened.fault }, herald);
      throw new Superseded();
    }
    const { workflow, status, warnings } = opened;
    let phase = status.phase;
    const store = new ObjectStore(
      context,
      { target: this.#target, object, workflow, status, warnings },
      this.#term,
      (changed, progress) => {
        const hasBegun = progress.status.phase !== 'Pending';
        if (hasBegun && (phase ?? 'Pending') === 'Pending') herald.started();
        if (progress.status.finishedAt) herald.ended(progress.status);
        phase = progress.status.phase;
        for (const node of changed.filter(isFinished)) herald.nodeEnded(node);
      },
    );
    const onWarning = (node: string, warning: string): void =>
      herald.warn('WorkflowNodeWarning', `${node}: ${warning}`);
    const runtime = createRuntime(workflow, {
      client: context.client,
      placement: asServiceAccount({
        accounts: context.accounts,
        onPodStepStored: (node, pod) => this.#tidyAfter(workflow, node, pod),
      }),
      podSettings: context.config,
      locks: this.#locks,
      find: templatesIn(context.client, this.#target.namespace, { signal: this.#term }),
      store,
      admission: this.#place,
      onWarning,
      onSecret: (value) => this.#secrets.add(value),
    });
    store.hear(this.#heard);
    if (this.#leaving) return undefined;
    this.#term.throwIfAborted();
    const run = new WorkflowRun(workflow, runtime, status);
    void run.started.then(this.#onKnown);
    this.#running = { run, store };
    await run.finished.finally(onAbort(this.#term, () => run.detach()));
    this.#restoreLocks(undefined);
    return versionOf(store.object);
  }

  #tidyAfter(workflow: Workflow, node: NodeStatus, pod: PodOfStep): void {
    tidyStep(this.#context, { workflow, node, pod }, { signal: this.#term }).catch((error: unknown) => {
      if (!this.#term.aborted)
        this.#context.log.warn(
          { ...this.#name, pod: pod.name, cause: BelayError.from(error).reason },
          'cannot tidy up a pod',
        );
    });
  }

  /** Always read it again afterwards. */
  async #abandon(abandonment: Abandonment, herald: Herald): Promise<void> {
    const end = await abandon(this.#context.client, this.#target, abandonment, this.#term);
    if (end !== undefined) herald.ended(end);
  }

  get #name(): object {
    return { namespace: this.#target.namespace, workflow: this.#target.name };
  }
}
