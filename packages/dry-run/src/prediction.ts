import type { Difference, HelmCluster } from '@belay/helm-recovery';
import type { DryRunClient, PlannedWrite, StepLog } from '@belay/resource-step/dry-run';
import type { Start, StepResult, Workflow } from '@belay/workflow';

/** One cluster, as a dry run reaches it. */
export interface DryRunCluster {
  readonly client: DryRunClient;
  readonly helm: () => Promise<HelmCluster>;
  /** For the objects and releases that name none. */
  readonly namespace: string;
}

export interface PredictionContext {
  readonly workflow: Workflow;
  readonly start: Start;
  /** The workflow's own cluster, and that of the step. */
  readonly home: DryRunCluster;
  readonly cluster: DryRunCluster;
  readonly log: StepLog;
  readonly signal: AbortSignal;
  readonly onWarning: (warning: string) => void;
  readonly onSecret: (value: string) => void;
}

/** What one step would do. It holds Secrets: never log it. */
export interface Prediction {
  readonly result: StepResult;
  readonly writes?: readonly PlannedWrite[] | undefined;
  readonly differences?: readonly Difference[] | undefined;
  /** Why the API server has not checked the `differences`, if it has not. */
  readonly unchecked?: string | undefined;
  /** What it does beside those changes, or what was assumed. */
  readonly note?: string | undefined;
  /** Whether a real run may do something else. */
  readonly isUncertain?: boolean | undefined;
  /** Whether it failed for something that is not there, and that an earlier step may create. */
  readonly isMissing?: boolean | undefined;
}
