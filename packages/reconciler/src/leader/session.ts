import { BelayError, sleep } from '@belay/core';
import { compareVersions } from '@belay/kube';
import { LockTable, semaphoresIn } from '@belay/runner';
import { phaseLabel } from '@belay/workflow';
import { FairShare, SharedCapacity } from '../admission/fair-share.ts';
import { ParallelismQueue } from '../admission/parallelism.ts';
import { limitsOf } from '../admission/postpone.ts';
import type { Dependencies } from '../dependencies.ts';
import type { CacheEntry, MetadataCache } from '../metadata-cache.ts';
import { logFailure, type Load } from '../reporting/telemetry.ts';
import { requeueDelay } from '../retry.ts';
import { WorkflowClient } from '../workflow-client.ts';
import { holdLocksOfAbandonedPods } from './abandoned-pods.ts';
import { Execution } from './execution.ts';

/** How soon a limit that was raised, in the settings or on a namespace, lets a waiting workflow start. */
const reviewInterval = 1000;

/** One period as leader. It has an Execution for each unfinished Workflow, and the table of locks. */
export class LeaderSession {
  readonly #dependencies: Dependencies;
  readonly #unfinished: MetadataCache;
  readonly #ended = new AbortController();
  readonly #executions = new Map<string, { readonly execution: Execution; readonly done: Promise<void> }>();
  readonly #capacity: SharedCapacity;
  readonly #locks: LockTable;
  readonly #queue: ParallelismQueue;
  readonly #reviewTimer: NodeJS.Timeout;
  /** True until every workflow that an earlier leader may have run has an execution. */
  #isRestoring = true;
  #isDraining = false;

  constructor(dependencies: Dependencies, unfinished: MetadataCache) {
    this.#dependencies = dependencies;
    this.#unfinished = unfinished;
    this.#capacity = new SharedCapacity(dependencies, this.#ended.signal);
    this.#locks = new LockTable(semaphoresIn(dependencies));
    this.#queue = new ParallelismQueue(() => limitsOf(dependencies));
    this.#reviewTimer = setInterval(() => this.#queue.review(), reviewInterval).unref();
    unfinished.onChange = (key, entry) => this.#onChange(key, entry);
    for (const [key, entry] of unfinished.entries) this.#onChange(key, entry);
    // A standby's watch may have fallen behind, and not yet seen a workflow that holds a lock.
    const resumeGrants = this.#locks.pause();
    const resumeQueue = this.#queue.pause();
    void unfinished.sync().then(async () => {
      this.#isRestoring = false;
      resumeQueue();
      // By then every execution has read its Workflow.
      await this.#queue.untilResumed();
      const uidOfRunning = (key: string): string | undefined =>
        this.#executions.get(key)?.execution.resources.share.uid;
      const leader = { ...dependencies, locks: this.#locks, signal: this.#ended.signal };
      await holdLocksOfAbandonedPods(dependencies, leader, uidOfRunning);
      resumeGrants();
    });
  }

  get running(): number {
    return this.#executions.size;
  }

  get load(): Load {
    const workflows: Record<'Pending' | 'Running', string[]> = { Pending: [], Running: [] };
    for (const { target, labels } of this.#unfinished.entries.values())
      workflows[labels?.[phaseLabel] === 'Running' ? 'Running' : 'Pending'].push(target.namespace ?? '');
    const shares = [...this.#executions.values()].map(({ execution }) => execution.resources.share);
    const capacity = shares.flatMap(({ isQueued, namespace }) => (isQueued ? namespace : []));
    const { holding, waiting } = this.#locks.users;
    const namespaceOf = (key: string): string => key.slice(0, key.indexOf('/'));
    return {
      workflows,
      queued: { parallelism: this.#queue.waiting, capacity },
      locks: { holding: holding.map(namespaceOf), waiting: waiting.map(namespaceOf) },
    };
  }

  /** Starts nothing more, gives actions in flight `grace` milliseconds to have their results stored, and ends. */
  async drain(grace: number): Promise<void> {
    this.#isDraining = true;
    for (const { execution } of this.#executions.values()) execution.drain();
    const all = Promise.all([...this.#executions.values()].map(({ done }) => done));
    await Promise.race([all, sleep(grace, this.#ended.signal).catch(() => {})]);
    this.end();
  }

  /** Stops every write now. Pods keep running, for the next leader. */
  end(): void {
    this.#isDraining = true;
    this.#ended.abort(new BelayError('Interrupted', 'this controller no longer leads'));
    this.#locks.close();
    clearInterval(this.#reviewTimer);
  }

  #onChange(key: string, { target, version }: CacheEntry): void {
    const running = this.#executions.get(key);
    if (running !== undefined) return running.execution.observe(version);
    if (this.#isDraining || !this.#unfinished.entries.has(key)) return;
    this.#dependencies.meters.workflowSeen(target.namespace ?? '');
    // No lock is granted until each workflow that an earlier leader ran has declared the ones that it holds.
    const onLocksRestored = this.#isRestoring ? this.#locks.pause() : undefined;
    const onCounted = this.#isRestoring ? this.#queue.pause() : undefined;
    const client = new WorkflowClient(this.#dependencies, target, this.#ended.signal);
    const share = new FairShare(this.#capacity, target.namespace ?? '');
    const resources = { client, share, locks: this.#locks, onLocksRestored, queue: this.#queue, onCounted };
    const execution = new Execution(this.#dependencies, resources);
    this.#executions.set(key, { execution, done: this.#runWithRetries(key, execution) });
  }

  async #runWithRetries(key: string, execution: Execution): Promise<void> {
    const { client, share, onCounted } = execution.resources;
    for (let failures = 0; !this.#isDraining;) {
      const before = this.#unfinished.entries.get(key)?.version;
      try {
        await execution.run();
        const after = this.#unfinished.entries.get(key)?.version;
        // A newer version means that the workflow was retried or created again while it was ending.
        if ((compareVersions(after, client.version ?? before ?? '1') ?? 0) <= 0) break;
      } catch (error) {
        share.release();
        if (!this.#isDraining) logFailure(this.#dependencies.log, client.target, error);
        await sleep(requeueDelay(failures++), this.#ended.signal).catch(() => {});
      }
    }
    share.release();
    onCounted?.();
    this.#queue.remove(key);
    this.#executions.delete(key);
  }
}
