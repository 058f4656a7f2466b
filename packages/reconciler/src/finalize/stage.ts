import type { KubeObject } from '@belay/core';
import type { CallOptions, KubeClient, Target } from '@belay/kube';
import type { PodSettings } from '@belay/pods';
import type { WorkflowStatus } from '@belay/workflow';
import type { OwnedPod } from '../owned-pods.ts';
import type { Retention } from './retention.ts';

export type EndState = { readonly retention: Retention; readonly status: WorkflowStatus };

export interface FinishedWorkflow extends EndState {
  readonly client: KubeClient;
  readonly podSettings: () => PodSettings;
  readonly calls: CallOptions;
  readonly target: Target;
  readonly object: KubeObject;
  /** Whether it still has to be archived, and so must not be deleted. */
  readonly awaitsArchive: boolean;
  /** Rejects if the Workflow has changed since it was read, as by `argo retry`. */
  readonly assertUnchanged: () => Promise<void>;
  /** In an Event and in the log, since the Workflow may be about to go. */
  readonly warn: (message: string) => void;
  /** Lists them once, on first use. */
  readonly pods: () => Promise<readonly OwnedPod[]>;
}

/** Something that follows a stored ending. Times are in milliseconds, and Infinity is never. */
export interface Stage {
  /** Pure. The earliest of these is stored with the ending. */
  firstDueAt(ending: EndState & { readonly wasForced: boolean }): number;
  /** Does what is due, and resolves to when more is. It runs whenever any stage is due, so it must be safe to repeat. */
  run(workflow: FinishedWorkflow, now: number): Promise<number | 'Deleted'>;
}
