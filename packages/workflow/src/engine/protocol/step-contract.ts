// What the code that runs a step is given, and what it returns.
import { BelayError, defectStackOf, type ErrorCode } from '@belay/core';
import type { NodeStatus, ResourcesDuration } from '../../status/types.ts';
import type { Cancellation } from './effects.ts';

/** The most bytes in a step's `result`, and in each of its output files. */
export const maxOutputBytes = 256 * 1024;

/** The reason with which a cancelled step's signal aborts. */
export class StepCancelled extends BelayError {
  /** Set if a deadline has passed. A step that knows that it succeeded before then may still say so. */
  readonly deadline: number | undefined;

  constructor({ message, at }: Pick<Cancellation, 'message' | 'at'>) {
    super('Interrupted', message);
    this.deadline = at;
  }
}

export type ContainerState = Pick<NodeStatus, 'name' | 'phase' | 'message'>;

export interface StepContext {
  /** Aborts when the step is cancelled or the run is detached. The step still has to return. */
  readonly signal: AbortSignal;
  /** Aborts when the run is left for another process to carry on. The step's pod must then keep running. */
  readonly detached: AbortSignal;
  /** `host` is the Kubernetes node that has been given the step's pod. */
  readonly onProgress: (message: string | undefined, host?: string) => void;
  /** Says that the step is waiting for its pod to stop on this Kubernetes node. It is shown after a cancellation too. */
  readonly onStopping: (host: string) => void;
  /** Says that the pod has not started by `pendingUntil`. The step is then cancelled. */
  readonly onStillPending: () => void;
  /** Says that the pod failed before the step had started, and is being replaced. */
  readonly onPodRestart: () => void;
  /** Call it before an action that is not safe to repeat. When it resolves, any later start has `mayHaveActed`. */
  readonly recordAction: () => Promise<void>;
  /** Says that the recorded action was certainly not sent. It has to come between two calls of `recordAction`. */
  readonly retractAction: () => void;
  /**
   * Says that the step is past what must not be done twice. Once that is stored, a restart resumes the step as
   * Running. A daemon gives its `ip` once it is ready.
   */
  readonly onRunning: (host?: string, ip?: string) => void;
  /** Passes on the `N/M` that a container has reported. */
  readonly onSelfReported: (progress: string) => void;
  /** Passes on the state of each container of a `containerSet`. */
  readonly onContainers: (states: readonly ContainerState[]) => void;
  /** Runs `cleanUp` once the step's result is stored. Until then, the step's pod is the only record of it. */
  readonly afterStored: (cleanUp: (node: NodeStatus) => Promise<void> | void) => void;
}

/** Why a step did not succeed: the code of its error, or what happened to its pod. */
export type StepReason =
  | ErrorCode
  | 'ContainerFailed'
  | 'DeadlineExceeded'
  | 'OutputUnreadable'
  | 'PodDeleted'
  | 'PodEvicted';

export interface StepResult {
  /** `Skipped` says that the runtime chose not to begin the step. */
  readonly phase: 'Succeeded' | 'Failed' | 'Error' | 'Skipped';
  readonly reason?: StepReason | undefined;
  readonly message?: string | undefined;
  readonly outputs?: Readonly<Record<string, string>> | undefined;
  readonly result?: string | undefined;
  /** The names of the uploads that were stored. */
  readonly artifacts?: readonly string[] | undefined;
  readonly exitCode?: string | undefined;
  /** The Kubernetes node that the step's pod ran on. */
  readonly host?: string | undefined;
  /** When it ended, if that was before this run took it up. */
  readonly finishedAt?: number | undefined;
  readonly resourcesDuration?: ResourcesDuration | undefined;
  /** Where the defect that ended the step was thrown. It is for the log, and is not stored. */
  readonly stack?: string | undefined;
}

/** The result of a step that threw. A defect of Belay's and an unknown outcome are always an Error. */
export function resultOfError(thrown: unknown, phase: 'Failed' | 'Error' = 'Error'): StepResult {
  const { code, message } = BelayError.from(thrown);
  return {
    phase: code === 'Internal' || code === 'OutcomeUnknown' ? 'Error' : phase,
    reason: code,
    message,
    stack: defectStackOf(thrown),
  };
}

/** The result of a step whose action may have been sent, and is not safe to send again. */
export function outcomeUnknown(cause: string): StepResult {
  const reason = `${cause} before the result of its action was known. The action is not safe to repeat, and was not sent again`;
  const remedy =
    'See whether it took effect. To have it repeated, give the step a retryStrategy with the policy OnError.';
  return resultOfError(new BelayError('OutcomeUnknown', reason, { remedy }));
}
