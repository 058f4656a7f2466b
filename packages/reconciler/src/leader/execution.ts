import { objectAt, onAbort, Secrets, type KubeObject } from '@belay/core';
import { createRuntime, templatesIn, WorkflowRun, type Admission, type LockTable } from '@belay/runner';
import { heldLocksIn, readStatus } from '@belay/workflow';
import { withDefaults } from '../config/defaults.ts';
import type { Dependencies } from '../dependencies.ts';
import { failureFrom, forceEnding } from '../finalize/forced-ending.ts';
import { finalizeStepPod } from '../finalize/step-pod.ts';
import { keyOf } from '../metadata-cache.ts';
import { logDefect } from '../reporting/telemetry.ts';
import { WorkflowReporter } from '../reporting/workflow-reporter.ts';
import { isRunnable } from '../store/conflicts.ts';
import { loadWorkflow, type LoadedWorkflow } from '../store/load.ts';
import { WorkflowStore } from '../store/workflow-store.ts';
import { Superseded, type WorkflowClient } from '../workflow-client.ts';

/** What the leader session gives to an execution. */
interface ExecutionResources {
  readonly client: WorkflowClient;
  readonly permit: Admission;
  readonly locks: LockTable;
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

  constructor(dependencies: Dependencies, resources: ExecutionResources) {
    this.#dependencies = dependencies;
    this.resources = resources;
  }

  /** Takes a resource version from the watch, which may be that of the object's deletion. */
  observe(version: string | undefined): void {
    this.resources.client.watchedVersion = version;
    if (this.resources.client.isStale) this.#current?.run.sync();
  }

  drain(): void {
    this.#isDraining = true;
    this.#current?.run.drain();
  }

  /** Resolves when this controller has no more to do for the workflow. After a rejection, call it again. */
  async run(): Promise<void> {
    const { instanceId, config, log } = this.#dependencies;
    const { client, permit, onLocksRestored } = this.resources;
    for (;;) {
      await permit.acquire();
      if (this.#isDraining) return;
      const stored = await client.read();
      const isOurs = stored !== undefined && isRunnable(stored, instanceId);
      this.#restoreLocks(isOurs ? stored : undefined);
      if (!isOurs || this.#isDraining) return;
      const object = withDefaults(stored, config().workflowDefaults);
      const reporter = new WorkflowReporter(this.#dependencies, stored, this.#secrets);
      try {
        const loaded = await loadWorkflow(object, this.#dependencies, client.signal);
        if (loaded.workflow !== undefined) return await this.#runEngine(loaded, reporter);
        await forceEnding(object, { phase: 'Failed', message: loaded.problem }, { client, reporter });
      } catch (error) {
        if (this.#isDraining || client.signal.aborted) return;
        if (error instanceof Superseded) continue;
        const failure = failureFrom(error, client.target, log);
        if (failure === undefined) throw error;
        await forceEnding(this.#current?.store.object ?? object, failure, { client, reporter });
      } finally {
        this.#current = undefined;
        onLocksRestored?.();
      }
    }
  }

  async #runEngine(loaded: LoadedWorkflow, reporter: WorkflowReporter): Promise<void> {
    const dependencies = this.#dependencies;
    const { client, permit, locks, onLocksRestored } = this.resources;
    const { signal } = client;
    const { workflow } = loaded;
    if (this.#isDraining || signal.aborted) return;
    const store = new WorkflowStore(dependencies, loaded, { client, reporter });
    const runtime = createRuntime(workflow, {
      client: dependencies.client,
      placement: dependencies.placement({
        accounts: dependencies.accounts,
        onPodStepStored: (node, pod) => finalizeStepPod(dependencies, { workflow, node, pod }, signal),
      }),
      podSettings: dependencies.config,
      locks,
      find: templatesIn(dependencies.client, client.target.namespace, { signal }),
      store,
      admission: permit,
      onWarning: (node, warning) => reporter.warn('WorkflowNodeWarning', `${node}: ${warning}`),
      onDefect: (stack) => logDefect(dependencies.log, client.target, stack),
      onSecret: (value) => this.#secrets.add(value),
    });
    const run = new WorkflowRun(workflow, runtime, loaded.status);
    void run.started.then(onLocksRestored);
    this.#current = { run, store };
    await run.finished.finally(onAbort(signal, () => run.detach()));
    this.#restoreLocks(undefined);
  }

  /** Tells the lock table which locks the stored status holds. Without an object, the workflow holds none. */
  #restoreLocks(object: KubeObject | undefined): void {
    const { client, locks, onLocksRestored } = this.resources;
    const { phase, synchronization } = objectAt(object, 'status') ?? {};
    const { status } = readStatus({ phase, synchronization });
    locks.restore(keyOf(client.target), heldLocksIn(status?.phase ? status.synchronization : undefined));
    // Otherwise it may also wait for locks, and only its engine can ask for those again.
    if (status?.synchronization === undefined) onLocksRestored?.();
  }
}
