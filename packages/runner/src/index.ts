export { asUser, type AsUserOptions } from './as-user.ts';
export { runInProcess } from './in-process.ts';
export {
  WorkflowRun,
  type Amendment,
  type Performer,
  type RunOptions,
  type StepResult,
  type Store,
  type Supervision,
} from './run.ts';
export { podValidators, validators } from './validators.ts';
