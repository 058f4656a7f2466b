export { DryRunClient, type PlannedWrite, type StepLog } from './client.ts';
export { dryRunResourceStep, type DryRunResult } from './step.ts';
