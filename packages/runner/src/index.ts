export { asUser, type AsUserOptions } from './as-user.ts';
export { attendant } from './attendant.ts';
export { expanded, fitted, statusOf } from './compressed-nodes.ts';
export { LockTable } from './locks.ts';
export { semaphoresIn, templatesIn } from './sources.ts';
export { runInProcess } from './in-process.ts';
export {
  WorkflowRun,
  type Amendment,
  type Performer,
  type Place,
  type RunOptions,
  type StepResult,
  type Store,
  type Supervision,
} from './run.ts';
export { podValidators, validators } from './validators.ts';
