import { asPod, BelayError } from '@belay/core';
import type { JsonObject, KubeObject, Pod } from '@belay/core';
import { createdBy, describeTarget, hasStatus, isQuotaExceeded } from '@belay/kube';
import type { CallOptions, KubeClient, Target, WriteOptions } from '@belay/kube';
import {
  argoVersion,
  resultOfError,
  StepCancelled,
  workflowLabel,
  type Start,
  type StepContext,
  type StepResult,
} from '@belay/workflow';
import type { PodEnvironment } from '../environment.ts';
import { fitResources } from '../manifest/fit-resources.ts';
import { resourcesDurationOf } from '../results/resources-duration.ts';
import { explainRefusal } from './refusals.ts';
import { awaitExit, deletePod, expirePod, stopPod } from './stop.ts';
import {
  isLive,
  judgePod,
  mayBeWorking,
  podDeleted,
  succeededBefore,
  type PodOutcome,
  type PodVerdict,
} from './verdict.ts';

const resultTimeout = 60_000;
/** The kubelet gives a pod its last phase a second or two after its containers have exited. */
const phaseTimeout = 10_000;

/** The pod of one step. Its name and idempotency key are the same after a restart, so it is never created twice. */
export class StepPod {
  readonly environment: PodEnvironment;
  readonly start: Start;
  readonly context: StepContext;
  readonly client: KubeClient;
  readonly target: Target;

  static async of(environment: PodEnvironment, start: Start, context: StepContext): Promise<StepPod> {
    const resource = await environment.client.discovery.resolveKind('v1', 'Pod');
    const { namespace } = environment.workflow.metadata;
    return new StepPod(environment, start, context, { resource, namespace, name: start.pod.name });
  }

  private constructor(environment: PodEnvironment, start: Start, context: StepContext, target: Target) {
    this.environment = environment;
    this.start = start;
    this.context = context;
    this.client = environment.client;
    this.target = target;
  }

  /** Options for API calls that outlast an outage, and that end when the step is cancelled. */
  get calls(): CallOptions {
    const { signal, onProgress } = this.context;
    return {
      signal,
      retryForever: true,
      onRetry: ({ reason }) => onProgress(`${describeTarget(this.target)}: retrying: ${reason}`),
      onWarning: (warning) => this.warn(warning),
    };
  }

  warn(warning: string): void {
    this.environment.onWarning(this.start.node, warning);
  }

  /** Whether a pod or a WorkflowTaskResult was created for this attempt of the step. */
  owns(object: KubeObject | undefined): object is KubeObject {
    return object?.metadata.annotations?.[createdBy] === this.start.idempotencyKey;
  }

  async find(calls = this.calls): Promise<Pod | undefined> {
    const found = await this.client.find(this.target, calls);
    return found && (this.owns(found) || this.isInherited(found)) ? asPod(found) : undefined;
  }

  /** Whether a stored Workflow still wants the pod. Deleting one deletes its pods too. */
  async isStillOwned(): Promise<boolean> {
    const { stored, workflow } = this.environment;
    if (!stored) return false;
    const { name = '', namespace, uid } = workflow.metadata;
    const resource = await this.client.discovery.resolveKind(argoVersion, 'Workflow', this.calls);
    const { metadata } = (await this.client.find({ resource, namespace, name }, this.calls)) ?? {};
    return metadata?.uid === uid && metadata?.deletionTimestamp === undefined;
  }

  /** Whether another controller created the pod for this step. */
  isInherited(pod: KubeObject): boolean {
    return this.start.isInherited && this.#isOfAnotherController(pod);
  }

  #isOfAnotherController({ metadata: { annotations, ownerReferences = [] } }: KubeObject): boolean {
    const { uid } = this.environment.workflow.metadata;
    return ownerReferences.some((owner) => owner.uid === uid) && annotations?.[createdBy] === undefined;
  }

  /**
   * Creates the pod, or adopts the one that an earlier request created. While the quota is full, it waits. With
   * `isRecorded`, the step's action is recorded first, but after any wait, so that a restart meanwhile leaves no doubt.
   */
  create(manifest: JsonObject, { isRecorded = false } = {}): Promise<Pod> {
    const { signal, onProgress: onWaiting } = this.context;
    const { namespace } = this.target;
    return this.client.quotas.run(() => this.#create(manifest, isRecorded), { namespace, signal, onWaiting });
  }

  async #create(written: JsonObject, isRecorded: boolean): Promise<Pod> {
    let manifest = written;
    const { client, target, calls } = this;
    const { signal, detached, recordAction, retractAction } = this.context;
    // Cancelling the step does not abort the request, which could then create the pod after the stop had looked for it.
    const send = (query: WriteOptions['query'] = {}): Promise<KubeObject> =>
      client.retrying(
        () => client.create(target, manifest, { ...calls, query, signal: detached, once: true }),
        { ...calls, retryForever: false },
      );
    for (;;) {
      signal.throwIfAborted();
      await this.environment.settings().creationRate?.admit(signal, target.namespace);
      try {
        if (isRecorded) await send({ dryRun: 'All' }).then(recordAction);
        return asPod(await send());
      } catch (error) {
        if (!hasStatus(error, 400, 403, 409, 422)) throw error;
        // Quota and admission are checked before the name is, so any refusal may hide that the pod already exists.
        const existing = await client.find(target, calls);
        if (this.owns(existing)) return asPod(existing);
        if (isRecorded) retractAction();
        const fitted = fitResources(manifest, error.reason, this.environment.settings());
        if (existing !== undefined) await this.#removeStale(asPod(existing));
        else if (fitted !== undefined) manifest = fitted;
        else if (isQuotaExceeded(error)) throw error;
        else if (error.status !== 409) throw explainRefusal(error, manifest, target.namespace);
      }
    }
  }

  /** Follows the pod until its step has ended. `onVerdict` sees each state, from `first` to the last. */
  async awaitOutcome(
    first: Pod,
    calls: CallOptions,
    onVerdict?: (verdict: PodVerdict, pod: Pod) => void,
  ): Promise<PodOutcome> {
    for await (const pod of this.#states(first, calls)) {
      const verdict = judgePod(pod);
      onVerdict?.(verdict, pod);
      if (verdict.state === 'ended') return verdict;
    }
    return podDeleted;
  }

  /** Resolves once the pod is no longer Pending, or after a short while whatever happens. */
  async untilPastPending(first: Pod): Promise<void> {
    const signal = AbortSignal.any([this.context.detached, AbortSignal.timeout(phaseTimeout)]);
    try {
      for await (const { status } of this.#states(first, { signal })) if (status?.phase !== 'Pending') return;
    } catch {
      // The step's result does not depend on this.
    }
  }

  /** Deletes the pod, waits until its name is free, and returns its last state. */
  async remove(pod: Pod): Promise<Pod> {
    await deletePod(this.client, this.target, pod, this.calls);
    let last = pod;
    for await (const state of this.#states(pod, this.calls)) last = state;
    return last;
  }

  /** Sidecars, injected ones too, would keep the pod running for ever. A failure here does not fail the step. */
  async stopSidecars(pod: Pod): Promise<void> {
    const calls = { ...this.calls, signal: this.context.detached };
    // The pod is not deleted here, because it holds the step's result until that is stored.
    await expirePod(this.client, this.target, pod, calls).catch((error: unknown) =>
      this.#warnNotStopped(error),
    );
  }

  /** A step ends only after this, so that no retry, exit handler or next holder of its lock runs beside its pod. */
  async awaitExit(pod: Pod): Promise<void> {
    if (!mayBeWorking(pod)) return;
    const node = pod.spec?.nodeName ?? '';
    this.context.onStopping(node);
    if (!(await awaitExit(this.client, this.target, pod, this.context.detached)))
      this.warn(`the node ${node} has not confirmed that its pod has stopped, and is taken to be lost`);
  }

  /**
   * Stops the pod if `work` throws, as it does when the step is cancelled. A detached run leaves its pod running.
   * `storedArtifacts` says what the pod has stored by the time that it has stopped.
   */
  async run(
    work: (pod: StepPod) => Promise<StepResult>,
    storedArtifacts?: (pod: StepPod) => Promise<string[] | undefined>,
  ): Promise<StepResult> {
    try {
      return await work(this);
    } catch (error) {
      if (this.context.detached.aborted) throw error;
      const calls = { signal: this.context.detached, retryForever: true };
      try {
        const pod = await this.find(calls);
        const deadline = this.#missedDeadline();
        if (pod && deadline !== undefined && succeededBefore(pod, deadline))
          return await work(this.#uncancelled());
        if (pod && isLive(pod)) {
          await stopPod(this.client, this.target, pod, calls);
          await this.awaitExit(pod);
        }
        const artifacts = pod && (await storedArtifacts?.(this.#uncancelled()));
        const resourcesDuration = pod && resourcesDurationOf(pod, this.client.serverTime());
        if (artifacts?.length || resourcesDuration)
          return { ...resultOfError(error), artifacts, resourcesDuration };
      } catch (cause) {
        this.#warnNotStopped(cause);
      }
      throw error;
    }
  }

  /** By the server's clock, if the step was cancelled for one. */
  #missedDeadline(): number | undefined {
    const cancellation: unknown = this.context.signal.reason;
    if (!(cancellation instanceof StepCancelled) || cancellation.deadline === undefined) return undefined;
    return cancellation.deadline + this.client.serverTime() - Date.now();
  }

  /** For reading the result of a pod that has ended. */
  #uncancelled(): StepPod {
    const signal = AbortSignal.any([this.context.detached, AbortSignal.timeout(resultTimeout)]);
    return new StepPod(
      this.environment,
      { ...this.start, resumed: 'Running' },
      { ...this.context, signal },
      this.target,
    );
  }

  /** Yields `first` and each later state. Ends once the pod is gone, even if another pod has taken its name. */
  async *#states(first: Pod, calls: CallOptions): AsyncGenerator<Pod> {
    yield first;
    for await (const pod of this.client.follow(this.target, { ...calls, from: first })) {
      if (pod === undefined || pod.metadata.uid !== first.metadata.uid) return;
      yield asPod(pod);
    }
  }

  #warnNotStopped(error: unknown): void {
    this.context.detached.throwIfAborted();
    this.warn(`cannot stop its pod ${this.target.name}: ${BelayError.from(error).reason}`);
  }

  /** `argo retry` reuses pod names, and so does a new workflow with the name of a deleted one. */
  async #removeStale(pod: Pod): Promise<void> {
    const { workflow, stored } = this.environment;
    const { labels, ownerReferences = [], deletionTimestamp } = pod.metadata;
    if (this.#isOfAnotherController(pod) && isLive(pod) && deletionTimestamp === undefined) {
      throw new BelayError('ApiRefused', 'another controller is running this step, and has not stored that', {
        object: describeTarget(this.target),
        remedy: 'Make sure that only one controller has this instance id, and see how the pod ends.',
      });
    }
    // Only one stored Workflow can have this name, so an owned pod is from an earlier attempt, or its owner is gone.
    const isStale = ownerReferences.length > 0 ? stored : !isLive(pod) || deletionTimestamp !== undefined;
    if (labels?.[workflowLabel] !== workflow.metadata.name || !isStale) {
      throw new BelayError('ApiRefused', "a pod that is not this step's has the name", {
        object: describeTarget(this.target),
        remedy: 'Delete it, or give the workflow another name.',
      });
    }
    this.context.onProgress('waiting for an earlier pod of the same name to go');
    await this.remove(pod);
  }
}
