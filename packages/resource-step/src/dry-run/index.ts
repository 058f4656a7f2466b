export { DryRunClient } from './client.ts';
export type { PlannedWrite, StepLog } from './step-log.ts';
export { dryRunResourceStep, type DryRunResult } from './step.ts';
