import { listAt, numberAt, objectAt, overlay, textAt, type JsonObject } from '@belay/core';
import { compareVersions, hasStatus, uidOf, versionOf, type Target } from '@belay/kube';
import type { Amendment, Store } from '@belay/runner';
import {
  completedLabel,
  compressNodes,
  instanceLabel,
  type NodeStatus,
  type Workflow,
  type WorkflowSnapshot,
  type WorkflowStatus,
} from '@belay/workflow';
import { Bulk } from './bulk.ts';
import { cleanUpLabel, firstCleanUp } from './clean-up-rules.ts';
import type { Context } from './context.ts';
import { mergeStatus, withoutNewSteps } from './merge.ts';
import { metadataOf, open, readStored, TooLarge, withDefaults } from './stored.ts';

/** This run no longer speaks for the object. Read it again, and start from that if it is still ours. */
export class Superseded extends Error {}

export function isOursToRun(object: JsonObject, instanceId: string | undefined): boolean {
  const label = (name: string): string | undefined => textAt(object, 'metadata', 'labels', name);
  // Its pods are being deleted, and it goes with the last of them.
  const isGoing =
    textAt(object, 'metadata', 'deletionTimestamp') !== undefined &&
    listAt(object, 'metadata', 'finalizers').includes('foregroundDeletion');
  return label(instanceLabel) === instanceId && label(completedLabel) !== 'true' && !isGoing;
}

/** Keeps a run in its Workflow object. Every write names the version that it builds on, so none is lost. */
export class ObjectStore implements Store {
  /** Grows with the cost of a write, so that a large workflow's progress does not keep the server busy. */
  progressDelay = 200;
  readonly #context: Context;
  readonly #target: Target;
  readonly #signal: AbortSignal;
  readonly #onSaved: (changed: readonly NodeStatus[], progress: WorkflowSnapshot) => void;
  /** As last read or written. */
  #object: JsonObject;
  #workflow: Workflow;
  #warnings: readonly string[];
  /** The newest version that the watch has told of. */
  #heard: string | undefined;
  #unsaved: readonly NodeStatus[] = [];
  readonly #bulk = new Bulk();
  #isCurrent = false;

  constructor(
    context: Context,
    opened: {
      readonly target: Target;
      readonly object: JsonObject;
      readonly workflow: Workflow;
      readonly status: WorkflowStatus;
      readonly warnings: readonly string[];
    },
    signal: AbortSignal,
    onSaved: (changed: readonly NodeStatus[], progress: WorkflowSnapshot) => void,
  ) {
    this.#context = context;
    ({
      target: this.#target,
      object: this.#object,
      workflow: this.#workflow,
      warnings: this.#warnings,
    } = opened);
    this.#signal = signal;
    this.#onSaved = onSaved;
    this.#bulk.weigh(Object.values(opened.status.nodes ?? {}));
  }

  get object(): JsonObject {
    return this.#object;
  }

  /** Returns whether it may be another writer's doing. Our own write may be heard of before its reply comes. */
  hear(version: string | undefined): boolean {
    this.#heard = version;
    return this.#isBehind;
  }

  checkSize(changed: readonly NodeStatus[]): void {
    this.#bulk.weigh(changed);
    if (this.#bulk.isExcessive) throw new TooLarge();
  }

  async save(
    changed: readonly NodeStatus[],
    snapshot: () => WorkflowSnapshot,
    revised: boolean,
  ): Promise<Amendment | undefined> {
    this.#unsaved = changed;
    if (changed.length > 0 || revised) this.#isCurrent = false;
    for (
      let isBehind = this.#isBehind;
      isBehind || !this.#isCurrent;
      isBehind = !(await this.#write(snapshot()))
    ) {
      const amendment = isBehind ? await this.#catchUp(snapshot) : undefined;
      if (amendment !== undefined || this.#isCurrent) return amendment;
    }
    return undefined;
  }

  get #isBehind(): boolean {
    return (compareVersions(this.#heard, versionOf(this.#object)) ?? 0) > 0;
  }

  /** Resolves to false on a conflict. */
  async #write(progress: WorkflowSnapshot): Promise<boolean> {
    const { client, meters } = this.#context;
    const startedAt = performance.now();
    const object = await compressNodes(withProgress(this.#object, progress, this.#workflow, this.#warnings));
    try {
      const reply = await client.replace(this.#target, object, {
        signal: this.#signal,
        patient: true,
        metadataOnly: true,
      });
      this.#object = { ...object, metadata: metadataOf(reply) };
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
      meters.statusConflict();
      return false;
    }
    const took = performance.now() - startedAt;
    meters.statusWritten(took / 1000);
    this.progressDelay = Math.min(Math.max(200, 4 * took), 2000);
    this.#noteStored(progress);
    return true;
  }

  #noteStored(progress: WorkflowSnapshot): void {
    const saved = this.#unsaved;
    this.#unsaved = [];
    this.#isCurrent = true;
    this.#onSaved(saved, progress);
  }

  async #catchUp(snapshot: () => WorkflowSnapshot): Promise<Amendment | undefined> {
    const { client, instanceId, config } = this.#context;
    // Before the read, since what is heard while that is under way may be newer than its answer.
    this.#heard = undefined;
    const read = await readStored(client, this.#target, this.#signal);
    const isSame = uidOf(read) === this.#workflow.metadata.uid;
    if (read === undefined || !isSame) throw new Superseded();
    const ours = snapshot();
    if (!isOursToRun(read, instanceId)) {
      if (!hasEndOf(read, ours)) throw new Superseded();
      // Our last write was carried out, and its reply lost.
      this.#object = read;
      this.#noteStored(ours);
      return undefined;
    }
    const before = this.#object;
    // There is no status subresource, so the generation counts every change but those to metadata.
    if (numberAt(read, 'metadata', 'generation') === numberAt(before, 'metadata', 'generation')) {
      const metadata = objectAt(withDefaults(read, config().workflowDefaults), 'metadata');
      this.#object = { ...before, metadata };
      if (!bearsMarks(this.#object, ours)) this.#isCurrent = false;
      return undefined;
    }

    this.#object = withDefaults(read, config().workflowDefaults);
    const theirs = await open(this.#object, this.#context, this.#signal);
    if (theirs.workflow === undefined) throw new Superseded();
    const wasStarted = ![undefined, 'Pending'].includes(textAt(before, 'status', 'phase'));
    const merged = mergeStatus(ours.status, theirs.status, wasStarted);
    if (merged === undefined) throw new Superseded();
    // A suspension that was stored first goes first. Only a status that was kept can tell which steps are new.
    const isHeld = theirs.workflow.spec.suspend && (theirs.status.phase !== undefined || !wasStarted);
    const status = isHeld ? withoutNewSteps(merged, theirs.status) : merged;
    const { metadata } = theirs.workflow;
    this.#workflow = {
      ...theirs.workflow,
      metadata: { ...metadata, annotations: { ...metadata.annotations, ...ours.annotations } },
    };
    [this.#warnings, this.#isCurrent] = [theirs.warnings, false];
    return { workflow: this.#workflow, status };
  }
}

function hasEndOf(object: JsonObject, { status: { phase, finishedAt } }: WorkflowSnapshot): boolean {
  const stored = objectAt(object, 'status');
  return finishedAt !== undefined && stored?.finishedAt === finishedAt && stored.phase === phase;
}

/** A restart needs the attempt's annotation to know what this run has made. */
function bearsMarks(object: JsonObject, progress: WorkflowSnapshot): boolean {
  return (['labels', 'annotations'] as const).every((field) =>
    Object.entries(progress[field]).every(([key, value]) => textAt(object, 'metadata', field, key) === value),
  );
}

function withProgress(
  object: JsonObject,
  { labels, annotations, status }: WorkflowSnapshot,
  { spec }: Workflow,
  warnings: readonly string[],
): JsonObject {
  const cleanUpAt = firstCleanUp(spec, status);
  const marks = {
    labels: { ...labels, [cleanUpLabel]: cleanUpAt ?? null },
    annotations,
  };
  const warning = {
    type: 'SpecWarning',
    status: 'True',
    message: warnings.slice(0, 20).join('; ').slice(0, 4000),
  };
  const conditions = [...(warnings.length > 0 ? [warning] : []), ...(status.conditions ?? [])];
  return {
    ...object,
    metadata: overlay(objectAt(object, 'metadata') ?? {}, marks),
    status: { ...objectAt(object, 'status'), compressedNodes: undefined, ...status, conditions },
  };
}
