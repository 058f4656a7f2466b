import {
  KeyedSemaphore,
  metadataOf,
  sleep,
  type BelayError,
  type JsonObject,
  type KubeObject,
  type ObjectMeta,
} from '@belay/core';
import { compareVersions, hasStatus, type Target } from '@belay/kube';
import { compressNodes } from '@belay/workflow';
import type { Dependencies } from './dependencies.ts';
import { mayPass } from './refusals.ts';
import { logFailure } from './reporting/telemetry.ts';
import { requeueDelay } from './retry.ts';

/** `object` is what the server holds now: after a conflict, another version or none. */
export type WriteResult =
  | { readonly isStored: true; readonly object: KubeObject }
  | { readonly isStored: false; readonly object: KubeObject | undefined };

/** The controller's copy of a Workflow is out of date, and has to be discarded. */
export class Superseded extends Error {}

/**
 * A webhook that refuses one status usually refuses all of its namespace's. Their repeats go one at a time, with this
 * gap after each that fails, so that they cost other namespaces little.
 */
const refusalGap = 100;
/** A repeat that hangs gives up its turn after this long. */
const maxRepeatTime = 1000;
const repeatsByController = new WeakMap<Dependencies, KeyedSemaphore>();

/** Reads and writes one Workflow object, waiting out refusals, and knows whether the watch has seen a newer version. */
export class WorkflowClient {
  readonly target: Target;
  /** Aborts when this controller stops leading. */
  readonly signal: AbortSignal;
  /** The resource version that was last read or written. */
  version: string | undefined;
  /** The resource version that the watch last reported. */
  watchedVersion: string | undefined;
  readonly #dependencies: Dependencies;

  constructor(dependencies: Dependencies, target: Target, signal: AbortSignal) {
    this.#dependencies = dependencies;
    this.target = target;
    this.signal = signal;
  }

  /** Also true for a moment if the watch reports our own write before its reply arrives. */
  get isStale(): boolean {
    return (compareVersions(this.watchedVersion, this.version) ?? 0) > 0;
  }

  async read(): Promise<KubeObject | undefined> {
    for (let failures = 0; ; failures++) {
      // Cleared first, since a version that is reported during the read may be newer than the reply.
      this.watchedVersion = undefined;
      try {
        const calls = { signal: this.signal, retryForever: true };
        const object = await this.#dependencies.client.find(this.target, calls);
        this.version = object?.metadata.resourceVersion;
        return object && { ...object, metadata: withoutManagedFields(object.metadata) };
      } catch (error) {
        await this.#pauseAfter(error, failures);
      }
    }
  }

  /** The object names the resource version that it builds on, so no other writer's change is overwritten. */
  async replace(object: JsonObject): Promise<WriteResult> {
    const { client, meters } = this.#dependencies;
    const startedAt = performance.now();
    const body = await compressNodes(object);
    let isReported = false;
    const report = (): void => {
      if (!isReported) this.#reportRefusal(object);
      isReported = true;
    };
    const onRetry = ({ reason }: BelayError): void => {
      if (reason.includes('failed calling webhook')) report();
    };
    for (let failures = 0; ; failures++) {
      try {
        const options = { signal: this.signal, retryForever: true, metadataOnly: true, onRetry };
        const send = (): Promise<KubeObject> => client.replace(this.target, body, options);
        const { metadata } = await (failures === 0 ? send() : this.#inTurn(send));
        meters.statusWritten((performance.now() - startedAt) / 1000);
        this.version = metadata.resourceVersion;
        return { isStored: true, object: { ...body, metadata: withoutManagedFields(metadata) } };
      } catch (error) {
        if (hasStatus(error, 404, 409)) break;
        if (mayPass(error) && !this.signal.aborted) report();
        await this.#pauseAfter(error, failures);
        // A mutating webhook refuses before the server can notice a conflict.
        if (this.isStale) break;
      }
    }
    meters.statusConflict();
    return { isStored: false, object: await this.read() };
  }

  async #inTurn(repeat: () => Promise<KubeObject>): Promise<KubeObject> {
    const repeats = repeatsByController.get(this.#dependencies) ?? new KeyedSemaphore(1);
    repeatsByController.set(this.#dependencies, repeats);
    const release = await repeats.acquire(this.target.namespace ?? '', this.signal);
    setTimeout(release, maxRepeatTime).unref();
    try {
      const written = await repeat();
      release();
      return written;
    } catch (error) {
      setTimeout(release, refusalGap).unref();
      throw error;
    }
  }

  /** Throws unless the request is worth repeating. Giving up would lose the results that are not stored yet. */
  async #pauseAfter(error: unknown, earlierFailures: number): Promise<void> {
    if (this.signal.aborted || !mayPass(error)) throw error;
    logFailure(this.#dependencies.log, this.target, error);
    await sleep(requeueDelay(earlierFailures), this.signal);
  }

  /** The server's words are left out, since a webhook may quote the status. */
  #reportRefusal(object: JsonObject): void {
    const { name, namespace, uid } = metadataOf(object);
    const message = "The status cannot be stored, so the workflow is waiting. The controller's log says why.";
    this.#dependencies.events.record(
      { name, namespace, uid },
      { type: 'Warning', reason: 'WorkflowUpdateRefused', message },
    );
  }
}

/** They are the larger part of a small Workflow, and a write that leaves them out keeps them. */
function withoutManagedFields(metadata: ObjectMeta): ObjectMeta {
  const { managedFields: _, ...rest } = metadata;
  return rest;
}
