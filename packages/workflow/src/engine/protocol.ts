import type { JsonObject } from '@belay/core';
import type { HelmStep } from '../spec/helm-step.ts';
import type { HttpStep } from '../spec/http-step.ts';
import type { Lock } from '../spec/locks.ts';
import type { ContainerStep, PodRequest } from '../spec/pod.ts';
import type { ResourceStep } from '../spec/resource-step.ts';
import type { Template, TemplateRef } from '../spec/schema.ts';
import type { NodePhase } from '../status.ts';

/** What a leaf asks of the world, with its tags filled. */
export type Work = ResourceStep | HelmStep | HttpStep | ContainerStep | UndoStep;

/** Deletes what a resource step created under any of these marks. */
export interface UndoStep {
  readonly undo: ResourceStep;
  readonly marks: string[];
}

export type Shutdown = 'Stop' | 'Terminate';

export interface StepProgress {
  readonly type: 'progress';
  readonly node: string;
  /** What the step is waiting for. */
  readonly message: string | undefined;
}

/** The step is past what must not be done twice: its pod has started, or its action is done. */
export interface StepRunning {
  readonly type: 'running';
  readonly node: string;
  readonly host?: string | undefined;
  /** Given once a daemon is ready. */
  readonly ip?: string | undefined;
}

export interface StepFinished {
  readonly type: 'finished';
  readonly node: string;
  /** `Skipped` says that whoever was to carry it out chose not to begin. */
  readonly phase: 'Succeeded' | 'Failed' | 'Error' | 'Skipped';
  readonly message?: string | undefined;
  readonly outputs?: Readonly<Record<string, string>> | undefined;
  readonly result?: string | undefined;
  readonly exitCode?: string | undefined;
  /** The Kubernetes node that its pod ran on. */
  readonly host?: string | undefined;
}

/** All its locks at once, held until the errand is cancelled. */
export interface LockRequest {
  readonly holder: string;
  readonly locks: readonly Lock[];
  /** It had them before a restart, so it is not to wait. */
  readonly held: boolean;
  /** The workflow's priority and its time of creation decide who goes first. */
  readonly priority: number;
  readonly since: string;
}

/** What the engine needs from the world besides steps. Each can be repeated. */
export type Errand =
  | { readonly configMapKey: { readonly name: string; readonly key: string } }
  | { readonly templateRef: TemplateRef }
  | { readonly lock: LockRequest }
  /** Objects that belong to the workflow, such as its volume claims. */
  | { readonly create: readonly JsonObject[] }
  | { readonly remove: readonly JsonObject[] };

export interface Answer {
  readonly type: 'answer';
  /** The errand's id. */
  readonly node: string;
  readonly error?: string | undefined;
  /** Absent for a key that is not there. */
  readonly value?: string | undefined;
  readonly templates?: Readonly<Record<string, Template>> | undefined;
}

export type StepNews = StepProgress | StepRunning | StepFinished | Answer;

/**
 * What the world tells the engine. `tick` says only that time has passed. A `shutdown` outlasts a restart
 * only if it is also stored as `spec.shutdown`.
 */
export type WorkflowEvent =
  | StepNews
  | { readonly type: 'shutdown'; readonly strategy: Shutdown }
  | { readonly type: 'tick' };

export interface Start {
  readonly type: 'start';
  readonly node: string;
  readonly nodeName: string;
  /** The same whenever this attempt is started again, and never the same for another. */
  readonly mark: string;
  readonly step: Work;
  readonly pod: PodRequest;
  /** Whether it is part of the workflow's exit handler. */
  readonly onExit: boolean;
  /** How far it had got, if an earlier engine started it. */
  readonly resumed: NodePhase | undefined;
}

/** What the engine asks of the world. Every `start`, even a cancelled one, is owed a `finished`. Every `ask` ends with a `cancel`. */
export type Effect =
  | Start
  | { readonly type: 'ask'; readonly node: string; readonly errand: Errand }
  | { readonly type: 'cancel'; readonly node: string; readonly reason: string };
