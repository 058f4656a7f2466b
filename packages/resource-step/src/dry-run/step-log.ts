import type { KubeObject } from '@belay/core';
import type { Target } from '@belay/kube';

/** A write that a real run would make. It holds Secrets: never log it. */
export interface PlannedWrite {
  readonly target: Target;
  readonly before: KubeObject | undefined;
  readonly after: KubeObject | undefined;
  /** Why the API server has not checked it, if it has not. */
  readonly unchecked: string | undefined;
}

/** What one step did with the client. */
export interface StepLog {
  readonly writes: PlannedWrite[];
  /** Whether it met an object that a real run may find otherwise. */
  isUncertain: boolean;
  /** Whether the server has refused a field that does not depend on any unknown value. */
  isSureToFail: boolean;
  /** Whether it looked in vain in a namespace, or for a kind, that an earlier step would create. */
  missedInNew: boolean;
  /** By `keyOf`: how much of an object's state, as the step got it, a real run is sure to get too. */
  readonly knowledge: Map<string, 'whole' | 'all-but-status' | 'name'>;
}

export function newLog(): StepLog {
  return { writes: [], isUncertain: false, isSureToFail: false, missedInNew: false, knowledge: new Map() };
}
