// What the engine asks of its runtime.
import type { Samples } from '../../metrics/samples.ts';
import type { PodRequest } from '../../spec/pod.ts';
import type { NodePhase } from '../../status/types.ts';
import type { Step } from '../../templates/kinds.ts';
import type { Request } from './requests.ts';

/** Why a part of a workflow was cancelled. */
export interface Cancellation {
  readonly reason: 'Shutdown' | 'DeadlineExceeded' | 'TemplateEnded' | 'LimitExceeded';
  readonly message: string;
  /** The deadline that has passed. After an outage, that may be long ago. */
  readonly at?: number;
}

export interface Start<S extends Step = Step> {
  readonly type: 'start';
  /** The id of the step's node. */
  readonly node: string;
  readonly nodeName: string;
  /** The same whenever this attempt is started again, and never the same for another attempt. */
  readonly idempotencyKey: string;
  /** Which attempt at the workflow this is, from 1. It is 0 for one that another controller began. */
  readonly attempt: number;
  readonly step: S;
  readonly pod: PodRequest;
  /** The ids of the locks that the step runs under, if it does under any. */
  readonly locks?: readonly string[] | undefined;
  /** Whether the step is part of the workflow's exit handler. */
  readonly onExit: boolean;
  /** For a container: when the workflow or the template stops it, if either does. */
  readonly deadline?: number | undefined;
  /** For a container with a `pendingTimeout`: when to say `stillPending`, if its pod then is. */
  readonly pendingUntil?: number | undefined;
  /** The node's stored phase, if an earlier engine started the step. */
  readonly resumed: NodePhase | undefined;
  /** For a container that is resumed as Pending: when its node began, and whether its pod is known to have had a host. */
  readonly earlier?: { readonly startedAt: number; readonly wasScheduled: boolean } | undefined;
  /** For a container: how many of its pods have been replaced, because they failed before it had started. */
  readonly podRestarts?: number | undefined;
  /** Whether an earlier run of this attempt recorded an action that is not safe to repeat, and no result of it. */
  readonly mayHaveActed: boolean;
  /** Whether another controller, such as Argo's, began this run of the workflow, and so may have begun the step. */
  readonly isInherited: boolean;
}

/** Every `start`, even a cancelled one, is owed a `finished` event. Every `ask` is followed by a `release`. */
export type Effect =
  | Start
  | ({ readonly type: 'cancel'; readonly node: string } & Cancellation)
  /** `node` is empty for the workflow's own metrics. Later samples of a node take the place of its realtime gauges. */
  | ({ readonly type: 'measure'; readonly node: string } & Samples)
  /** In a dry run: the node of this name, and all that it contains, may or may not run. */
  | { readonly type: 'assume'; readonly nodeName: string; readonly reason: string }
  | { readonly type: 'ask'; readonly id: string; readonly request: Request }
  | { readonly type: 'release'; readonly id: string };
