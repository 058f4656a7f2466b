import { abortable, objectAt, onAbort, Secrets, unlessAborted, type KubeObject } from '@belay/core';
import { createRuntime, templatesIn, WorkflowRun, type LockTable } from '@belay/runner';
import { heldLocksIn, readStatus } from '@belay/workflow';
import type { FairShare } from '../admission/fair-share.ts';
import type { ParallelismQueue } from '../admission/parallelism.ts';
import { asPostponed, candidateOf } from '../admission/postpone.ts';
import { withDefaults } from '../config/defaults.ts';
import { withoutUntrustedTemplates } from '../config/restrictions.ts';
import type { Dependencies } from '../dependencies.ts';
import type { StatusSinks } from '../finalize/ending.ts';
import { crashedTwice, failureFrom, forceEnding, markedTooLarge } from '../finalize/forced-ending.ts';
import { finalizeStepPod } from '../finalize/step-pod.ts';
import { keyOf } from '../metadata-cache.ts';
import { listOwnedPods } from '../owned-pods.ts';
import { logDefect } from '../reporting/telemetry.ts';
import { WorkflowReporter } from '../reporting/workflow-reporter.ts';
import { isRunnable } from '../store/conflicts.ts';
import { loadWorkflow, type LoadedWorkflow } from '../store/load.ts';
import { WorkflowStore } from '../store/workflow-store.ts';
import { Superseded, type WorkflowClient } from '../workflow-client.ts';
import { holdLocksUntilEnd } from './abandoned-pods.ts';

/** How long a workflow that cannot get going keeps its place among the waiters for locks. What it holds stays held. */
const maxRestoreTime = 5000;

/** What the leader session gives to an execution. */
interface ExecutionResources {
  readonly client: WorkflowClient;
  readonly share: FairShare;
  readonly locks: LockTable;
  readonly queue: ParallelismQueue;
  /** Is called once the queue knows whether this workflow has started. */
  readonly onCounted: (() => void) | undefined;
  /** Is called once the lock table knows every lock that this workflow holds or waits for. */
  readonly onLocksRestored: (() => void) | undefined;
}

/** Runs one Workflow from whatever is stored of it to its end. A restart and `argo retry` take the same path. */
export class Execution {
  readonly resources: ExecutionResources;
  readonly #dependencies: Dependencies;
  readonly #secrets = new Secrets();
  #current: { readonly run: WorkflowRun; readonly store: WorkflowStore } | undefined;
  #isDraining = false;
  /** Ends a wait in the queue, so that the workflow is read again. */
  #wake: (() => void) | undefined;
  readonly #wakeUp = (): void => this.#wake?.();

  constructor(dependencies: Dependencies, resources: ExecutionResources) {
    this.#dependencies = dependencies;
    this.resources = resources;
  }

  /** Takes a resource version from the watch, which may be that of the object's deletion. */
  observe(version: string | undefined): void {
    this.resources.client.watchedVersion = version;
    if (!this.resources.client.isStale) return;
    this.#current?.run.sync();
    this.#wake?.();
  }

  drain(): void {
    this.#isDraining = true;
    this.#current?.run.drain();
    this.#wake?.();
  }

  /** Resolves when this controller has no more to do for the workflow. After a rejection, call it again. */
  async run(): Promise<void> {
    const { client, share } = this.resources;
    for (;;) {
      await share.acquire();
      const next = this.#isDraining ? 'Done' : await this.#runStored();
      if (next === 'Done') return;
      // The wait is here, so that a workflow in the queue keeps no copy of its object.
      if (next === 'Wait' && !client.isStale) await this.#untilWoken();
    }
  }

  async #runStored(): Promise<'Done' | 'Reload' | 'Wait'> {
    const { instanceId, config, crashes, log } = this.#dependencies;
    const { client, share, queue, onLocksRestored, onCounted } = this.resources;
    const stored = await client.read();
    const isOurs = stored !== undefined && isRunnable(stored, instanceId);
    const uid = isOurs ? stored.metadata.uid : undefined;
    if (share.uid !== undefined && share.uid !== uid) await this.#leaveLocksToPods();
    share.uid = uid;
    this.#restoreLocks(isOurs ? stored : undefined);
    if (!isOurs || this.#isDraining) return 'Done';
    const trusted = withoutUntrustedTemplates(stored, config());
    const object = withDefaults(trusted, config().workflowDefaults);
    const isAdmitted = queue.request({
      ...candidateOf(object),
      key: keyOf(client.target),
      onAdmitted: this.#wakeUp,
    });
    onCounted?.();
    const reporter = new WorkflowReporter(this.#dependencies, stored, this.#secrets);
    const sinks = { client, reporter, config: this.#dependencies.config };
    try {
      if (uid !== undefined && crashes.blame.culprit === uid) {
        if (await forceEnding(object, crashedTwice, sinks)) crashes.blame.culprit = undefined;
        return 'Reload';
      }
      if (!isAdmitted) return await this.#postpone(trusted);
      await share.turn();
      const loaded = await loadWorkflow(object, this.#dependencies, client.signal);
      if (loaded.workflow !== undefined) {
        await this.#runEngine(loaded, sinks);
        return 'Done';
      }
      await forceEnding(object, { phase: 'Failed', message: loaded.problem }, sinks);
    } catch (error) {
      if (this.#isDraining || client.signal.aborted) return 'Done';
      if (error instanceof Superseded) return 'Reload';
      const failure = failureFrom(error, client.target, log);
      if (failure === undefined) throw error;
      const last = this.#current?.store.object ?? object;
      const marked = markedTooLarge(error, object, last);
      const force = (): Promise<unknown> => forceEnding(last, failure, sinks);
      await (marked ? client.replace(marked).catch(force) : force());
    } finally {
      this.#current = undefined;
      reporter.close();
      onLocksRestored?.();
    }
    return 'Reload';
  }

  /** Says in the status that the workflow has to wait, once a new leader knows that it does. */
  async #postpone(object: KubeObject): Promise<'Reload' | 'Wait'> {
    const { client, share, queue, onLocksRestored } = this.resources;
    onLocksRestored?.();
    share.release();
    await unlessAborted(queue.untilResumed(), client.signal);
    if (queue.isAdmitted(keyOf(client.target))) return 'Reload';
    const postponed = asPostponed(object);
    return postponed && !(await client.replace(postponed)).isStored ? 'Reload' : 'Wait';
  }

  async #untilWoken(): Promise<void> {
    const { client, queue } = this.resources;
    if (this.#isDraining || queue.isAdmitted(keyOf(client.target))) return;
    await abortable<void>(client.signal, (resolve) => void (this.#wake = resolve));
  }

  async #runEngine(loaded: LoadedWorkflow, sinks: StatusSinks): Promise<void> {
    const dependencies = this.#dependencies;
    const { reporter } = sinks;
    const { client, share, locks, onLocksRestored } = this.resources;
    const { signal } = client;
    const { workflow } = loaded;
    if (this.#isDraining || signal.aborted) return;
    const store = new WorkflowStore(dependencies, loaded, sinks);
    const runtime = createRuntime(workflow, {
      client: dependencies.client,
      placement: dependencies.placement({
        accounts: dependencies.accounts,
        admission: share,
        onPodStepStored: (node, pod) => finalizeStepPod(dependencies, { workflow, node, pod }, signal),
      }),
      podSettings: dependencies.config,
      locks,
      find: templatesIn(dependencies.client, client.target.namespace, { signal }),
      store,
      admission: share,
      onWarning: (node, warning) => reporter.warn('WorkflowNodeWarning', `${node}: ${warning}`),
      onDefect: (stack) => logDefect(dependencies.log, client.target, stack),
      onSamples: (node, samples) => reporter.measured(node, samples),
      onSecret: (value) => this.#secrets.add(value),
    });
    reporter.resumeFrom(loaded.status);
    const run = new WorkflowRun(workflow, runtime, loaded.status);
    void run.started.then(onLocksRestored);
    this.#current = { run, store };
    await run.finished.finally(onAbort(signal, () => run.detach()));
    this.#restoreLocks(undefined);
  }

  async #leaveLocksToPods(): Promise<void> {
    const { client, log } = this.#dependencies;
    const { locks, share } = this.resources;
    const { target, signal } = this.resources.client;
    const held = locks.heldBy(keyOf(target));
    if (held.length === 0) return;
    for (const pod of await listOwnedPods(client, target, share.uid, { signal, retryForever: true }))
      holdLocksUntilEnd({ client, log, locks, signal }, pod, held);
  }

  /** Tells the lock table which locks the stored status holds. Without an object, the workflow holds none. */
  #restoreLocks(object: KubeObject | undefined): void {
    const { client, locks, onLocksRestored } = this.resources;
    const { phase, synchronization } = objectAt(object, 'status') ?? {};
    const { status } = readStatus({ phase, synchronization });
    locks.restore(keyOf(client.target), heldLocksIn(status?.phase ? status.synchronization : undefined));
    // Otherwise it may also wait for locks, and only its engine can ask for those again.
    if (status?.synchronization === undefined) onLocksRestored?.();
    else if (onLocksRestored) setTimeout(onLocksRestored, maxRestoreTime).unref();
  }
}
