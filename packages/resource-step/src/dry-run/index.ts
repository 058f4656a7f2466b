export { DryRunClient } from './client.ts';
export { PlannedCluster, type ObjectName } from './planned-cluster.ts';
export { isDenial } from './unchecked.ts';
export type { PlannedWrite, StepLog } from './step-log.ts';
export { dryRunResourceStep, type DryRunResult } from './step.ts';
