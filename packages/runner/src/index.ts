export type {
  Admission,
  Amendment,
  RequestHandler,
  RequestHandlers,
  Runtime,
  StepRunner,
  Store,
} from './loop/runtime.ts';
export { WorkflowRun } from './loop/workflow-run.ts';
export { asServiceAccount } from './placement/as-service-account.ts';
export { asUser } from './placement/as-user.ts';
export { semaphoresIn } from './requests/config-maps.ts';
export { requestHandlers } from './requests/handlers.ts';
export { LockTable } from './requests/lock-table.ts';
export { deleteOwned } from './requests/owned-resources.ts';
export { findRepository } from './requests/repositories.ts';
export { templatesIn } from './requests/templates.ts';
export { createRuntime } from './runtime.ts';
export type { StepCluster } from './steps/executor.ts';
export { executeStep } from './steps/executors.ts';
export { podValidators, validators } from './steps/validators.ts';
