import type { JsonObject } from '@belay/core';
import type { RepositoryStatus } from '../artifacts/schema.ts';
import type { Artifact, Template, TemplateRef } from '../spec/schema.ts';

export type NodePhase = 'Pending' | 'Running' | 'Succeeded' | 'Skipped' | 'Failed' | 'Error' | 'Omitted';

/** Only Argo's types: its CLI hides any other, and does not retry it. A resource step is a `Pod`. */
export const nodeTypes = [
  'Pod',
  'Container',
  'Plugin',
  'HTTP',
  'Steps',
  'StepGroup',
  'DAG',
  'TaskGroup',
  'Retry',
  'Skipped',
  'Suspend',
] as const;
export type NodeType = (typeof nodeTypes)[number];
export type StepNodeType = 'Pod' | 'Plugin' | 'HTTP';

/** Pending until it has its locks, its claims and its parameters. */
export type WorkflowPhase = 'Pending' | 'Running' | 'Succeeded' | 'Failed' | 'Error';

export type ParameterValue = {
  readonly name: string;
  readonly value: string;
};

export type OutputValue = {
  readonly name: string;
  /** Absent until someone has supplied it. */
  readonly value?: string | undefined;
  readonly valueFrom?:
    | { readonly supplied?: JsonObject | undefined; readonly default?: string | undefined }
    | undefined;
  readonly globalName?: string | undefined;
};

export type Outputs = {
  readonly parameters?: OutputValue[] | undefined;
  readonly artifacts?: Artifact[] | undefined;
  readonly exitCode?: string | undefined;
  readonly result?: string | undefined;
};

/** By resource, the seconds for which one unit of it was requested: a CPU, 100Mi of memory or 10Gi of storage. */
export type ResourcesDuration = Readonly<Record<string, number>>;

export type NodeStatus = {
  readonly id: string;
  readonly name: string;
  readonly displayName: string;
  readonly type: NodeType;
  readonly templateName?: string | undefined;
  readonly templateRef?: TemplateRef | undefined;
  /** Where its `templateName` is looked up. */
  readonly templateScope: string;
  /** The enclosing Steps or DAG node. */
  readonly boundaryID?: string | undefined;
  readonly nodeFlag?: { readonly hooked?: boolean; readonly retried?: boolean } | undefined;
  readonly inputs?:
    | { readonly parameters?: ParameterValue[] | undefined; readonly artifacts?: Artifact[] | undefined }
    | undefined;
  /** Absent on a node that `argo resubmit --memoized` left to be run. */
  startedAt?: string | undefined;
  /** A step is Running once its pod has started, or its action is done and only a wait is left. */
  phase: NodePhase;
  hostNodeName?: string | undefined;
  /** Set on a daemon once it has been ready. */
  podIP?: string | undefined;
  daemoned?: boolean | undefined;
  /** Present while the node waits for its locks. */
  synchronizationStatus?: { readonly waiting?: string | undefined } | undefined;
  /** Set on a node with `memoize`, once its cache has been read. */
  memoizationStatus?: { readonly hit: boolean; readonly key: string; readonly cacheName: string } | undefined;
  message?: string | undefined;
  finishedAt?: string | undefined;
  progress?: string | undefined;
  outputs?: Outputs | undefined;
  /** In seconds. The controller adds it. */
  readonly estimatedDuration?: number | undefined;
  /** Of a finished node, with all the steps inside it. */
  resourcesDuration?: ResourcesDuration | undefined;
  /** How many of its pods were replaced, because they failed before it had started. */
  failedPodRestarts?: number | undefined;
  /** What runs next, not what is contained. */
  children?: string[] | undefined;
  /** Of a finished Steps or DAG node: the nodes that it ended with. */
  outboundNodes?: string[] | undefined;
};

type LockLists<T> = { readonly holding?: T[] | undefined; readonly waiting?: T[] | undefined } | undefined;

export type SynchronizationStatus = {
  readonly mutex?: LockLists<{ readonly mutex: string; readonly holder?: string | undefined }>;
  readonly semaphore?: LockLists<{ readonly semaphore: string; readonly holders?: string[] | undefined }>;
};

export type WorkflowStatus = {
  /** Absent on a new workflow, and on one that `argo retry` has reset. */
  readonly phase?: WorkflowPhase | undefined;
  readonly message?: string | undefined;
  readonly startedAt?: string | undefined;
  readonly finishedAt?: string | undefined;
  readonly progress?: string | undefined;
  readonly estimatedDuration?: number | undefined;
  readonly resourcesDuration?: ResourcesDuration | undefined;
  readonly conditions?: { readonly type: string; readonly status: string }[] | undefined;
  readonly outputs?: Outputs | undefined;
  readonly synchronization?: SynchronizationStatus | undefined;
  readonly persistentVolumeClaims?: JsonObject[] | undefined;
  /** Chosen when the workflow starts. */
  readonly artifactRepositoryRef?: RepositoryStatus | undefined;
  /** Templates of other resources, as they were when first needed. */
  readonly storedTemplates?: Readonly<Record<string, Template>> | undefined;
  /** The whole spec, for a workflow with a `workflowTemplateRef`. */
  readonly storedWorkflowTemplateSpec?: JsonObject | undefined;
  readonly nodes?: Readonly<Record<string, NodeStatus>> | undefined;
  /** Never stored. It tells a new engine which Suspend nodes another writer has just ended, so that it measures them. */
  readonly endedElsewhere?: string[] | undefined;
};

export function isFinished({ phase }: NodeStatus): boolean {
  return phase !== 'Pending' && phase !== 'Running';
}

export function isFailure(phase: NodePhase): phase is 'Failed' | 'Error' {
  return phase === 'Failed' || phase === 'Error';
}

/** Whether the runtime carries the node out, rather than the engine. */
export function isStep({ type }: Pick<NodeStatus, 'type'>): boolean {
  return type === 'Pod' || type === 'Plugin' || type === 'HTTP';
}
