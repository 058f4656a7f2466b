import { BelayError, formatDuration, listAt, objectAt, sleep, textAt, type JsonObject } from '@belay/core';
import {
  createdBy,
  describeTarget,
  hasStatus,
  missingAccount,
  uidOf,
  type CallOptions,
  type KubeClient,
  type Target,
} from '@belay/kube';
import { workflowLabel, type Start, type StepContext, type StepResult } from '@belay/workflow';
import { mainEndedAnnotation, type PodHost } from './settings.ts';
import { isLive, judgePod, mainStatusOf } from './verdict.ts';

/** A program that is its container's first process ignores SIGTERM unless it handles it, and gets 30 s. */
const patienceWithStop = 5000;
const quotaPause = 2000;

/** The one pod of a step. Its name and mark are the same after a restart, so it is never made twice. */
export class StepPod {
  readonly target: Target;
  readonly #host: PodHost;
  readonly #start: Start;
  readonly #context: StepContext;

  static async of(host: PodHost, start: Start, context: StepContext): Promise<StepPod> {
    const resource = await host.client.discovery.resolveKind('v1', 'Pod');
    return new StepPod(host, start, context, {
      resource,
      namespace: host.workflow.metadata.namespace,
      name: start.pod.name,
    });
  }

  private constructor(host: PodHost, start: Start, context: StepContext, target: Target) {
    this.#host = host;
    this.#start = start;
    this.#context = context;
    this.target = target;
  }

  get calls(): CallOptions {
    const { signal, onProgress } = this.#context;
    return {
      signal,
      patient: true,
      onRetry: ({ reason }) => onProgress(`${describeTarget(this.target)}: retrying: ${reason}`),
      onWarning: (warning) => this.#host.onWarning(this.#start.node, warning),
    };
  }

  async find(calls = this.calls): Promise<JsonObject | undefined> {
    const pod = await this.#host.client.find(this.target, calls);
    return pod && this.#isOurs(pod) ? pod : undefined;
  }

  /** Creates it, or adopts the one that an earlier try made. A full quota is waited out. */
  async create(manifest: JsonObject): Promise<JsonObject> {
    const { client } = this.#host;
    const { signal, detached, onProgress } = this.#context;
    for (;;) {
      signal.throwIfAborted();
      try {
        // A request that was cut off could still make the pod, after the stop has looked for it.
        const send = (): Promise<JsonObject> =>
          client.create(this.target, manifest, { ...this.calls, signal: detached, once: true });
        return await client.retrying(send, { ...this.calls, patient: false });
      } catch (error) {
        if (!hasStatus(error, 400, 403, 409, 422)) throw error;
        // Quota and admission answer before storage does, so any refusal may hide an earlier try's success.
        const existing = await client.find(this.target, this.calls);
        if (existing !== undefined && this.#isOurs(existing)) return existing;
        if (existing !== undefined) await this.#displace(existing);
        else if (/exceeded quota/.test(error.reason)) {
          onProgress(`waiting for quota: ${error.reason}`);
          await sleep(quotaPause, signal);
        } else if (error.status !== 409) throw this.#explain(error, manifest);
      }
    }
  }

  /** Its states after `from`, which comes first. Undefined once it is gone, even if another has its name. */
  async *states(
    from: JsonObject | undefined,
    calls = this.calls,
  ): AsyncGenerator<JsonObject | undefined, never> {
    yield from;
    for await (const pod of this.#host.client.follow(this.target, { ...calls, from })) {
      yield uidOf(pod) === uidOf(from) ? pod : undefined;
    }
    throw new Error('a pod is followed without end');
  }

  /** Deletes it, and waits until its name is free. Returns the last that was seen of it. */
  async remove(pod: JsonObject): Promise<JsonObject> {
    await deletePod(this.#host.client, this.target, pod, this.calls);
    let last = pod;
    for await (const state of this.states(pod)) {
      if (state === undefined) break;
      last = state;
    }
    return last;
  }

  /** Sidecars, ours or injected, would keep the pod running for ever. The step's result stands either way. */
  async endRest(pod: JsonObject): Promise<void> {
    const calls = { ...this.calls, signal: this.#context.detached };
    await stopPod(this.#host.client, this.target, pod, calls).catch((error: unknown) =>
      this.#leftRunning(error),
    );
  }

  /** Stops the pod if `work` is cancelled or loses track of it, but not if the run is only left. */
  async stoppedOnCancel(work: Promise<StepResult>): Promise<StepResult> {
    try {
      return await work;
    } catch (error) {
      if (!this.#context.detached.aborted)
        await this.#stop().catch((cause: unknown) => this.#leftRunning(cause));
      throw error;
    }
  }

  #leftRunning(error: unknown): void {
    this.#context.detached.throwIfAborted();
    this.#host.onWarning(
      this.#start.node,
      `cannot stop its pod ${this.target.name}: ${BelayError.from(error).reason}`,
    );
  }

  /** Waits a little, so that an exit handler does not race with it. */
  async #stop(): Promise<void> {
    const calls = { signal: this.#context.detached, patient: true };
    const pod = await this.find(calls);
    if (pod === undefined || !isLive(pod)) return;
    await stopPod(this.#host.client, this.target, pod, calls);
    const signal = AbortSignal.any([calls.signal, AbortSignal.timeout(patienceWithStop)]);
    try {
      for await (const state of this.states(pod, { signal })) if (judgePod(state).state === 'ended') return;
    } catch {
      this.#host.onWarning(
        this.#start.node,
        `its pod is still running ${formatDuration(patienceWithStop)} after SIGTERM, and will be killed`,
      );
    }
  }

  #isOurs(pod: JsonObject): boolean {
    return textAt(pod, 'metadata', 'annotations', createdBy) === this.#start.idempotencyKey;
  }

  /** `argo retry` reuses pod names, and so does a new workflow with the name of a deleted one. */
  async #displace(pod: JsonObject): Promise<void> {
    const { name } = this.#host.workflow.metadata;
    const owners = listAt(pod, 'metadata', 'ownerReferences');
    const isNamesake = textAt(pod, 'metadata', 'labels', workflowLabel) === name;
    const isOver = !isLive(pod) || textAt(pod, 'metadata', 'deletionTimestamp') !== undefined;
    // Only one stored Workflow can have the name, so its owner is an earlier attempt's, or gone.
    const isOrphan = this.#host.stored && owners.length > 0;
    if (!isNamesake || !(isOrphan || (isOver && owners.length === 0))) {
      throw new BelayError('ApiRefused', "a pod that is not this step's has the name", {
        object: describeTarget(this.target),
        remedy: 'Delete it, or give the workflow another name.',
      });
    }
    this.#context.onProgress('waiting for an earlier pod of the same name to go');
    await this.remove(pod);
  }

  #explain(error: BelayError, manifest: JsonObject): BelayError {
    const { namespace = '' } = this.target;
    if (/service ?account.* not found/.test(error.reason)) {
      return missingAccount({ namespace, name: textAt(manifest, 'spec', 'serviceAccountName') || 'default' });
    }
    const remedy = /volumeMounts\S*name: Not found/.test(error.reason)
      ? 'Add the volume to the template or to spec.volumes.'
      : /annotations: Too long/.test(error.reason)
        ? 'A script may be up to 250 KiB: put more in the image or in a ConfigMap.'
        : (error.remedy ?? 'Change the template, or the policy or right that the message names.');
    return new BelayError(error.code, error.reason, { object: error.object, remedy, cause: error });
  }
}

/** Ends a pod's containers. One that has begun stays, with its logs. */
export async function stopPod(
  client: KubeClient,
  target: Target,
  pod: JsonObject,
  calls: CallOptions,
): Promise<void> {
  // A pod is still Pending while a sidecar's image is pulled, whatever `main` has done.
  const hasBegun = ['running', 'terminated'].some((state) => objectAt(mainStatusOf(pod), 'state', state));
  if (!hasBegun && textAt(pod, 'status', 'phase') !== 'Running') return deletePod(client, target, pod, calls);
  const verdict = judgePod(pod);
  const annotations =
    verdict.state === 'ended' && verdict.exit ? { [mainEndedAnnotation]: 'true' } : undefined;
  const patch = { metadata: { uid: uidOf(pod), annotations }, spec: { activeDeadlineSeconds: 1 } };
  await client.patch(target, 'merge', patch, calls).catch(unlessGone);
}

export async function deletePod(
  client: KubeClient,
  target: Target,
  pod: JsonObject,
  calls: CallOptions,
): Promise<void> {
  await client.delete(target, { preconditions: { uid: uidOf(pod) } }, calls).catch(unlessGone);
}

function unlessGone(error: unknown): void {
  const isSuccessor = hasStatus(error, 422) && error.reason.includes('metadata.uid');
  if (!isSuccessor && !hasStatus(error, 404, 409)) throw error;
}
