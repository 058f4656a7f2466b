export { DryRunClient, PlannedCluster } from '@belay/resource-step/dry-run';
export type { PredictedChange } from './changes.ts';
export type { DryRunCluster } from './prediction.ts';
export { dryRunWorkflow, type DryRunOptions, type DryRunResult, type PredictedNode } from './run.ts';
