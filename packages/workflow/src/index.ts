export { describeCycle, orderOrCycle } from './check/graph.ts';
export type { StepValidators } from './check/template.ts';
export { Engine, type Progress, type Transition } from './engine/engine.ts';
export { holdingsIn } from './engine/locks.ts';
export type {
  Answer,
  Effect,
  Errand,
  LockRequest,
  Shutdown,
  Start,
  StepFinished,
  UndoStep,
  WorkflowEvent,
} from './engine/protocol.ts';
export { importTemplate } from './import.ts';
export type { Finder, TemplateSource } from './link.ts';
export { lintDocument, templateKinds } from './lint.ts';
export {
  argo,
  argoVersion,
  completedLabel,
  instanceLabel,
  instanceSelector,
  longestLabel,
  nodeIdAnnotation,
  phaseLabel,
  workflowLabel,
} from './names.ts';
export { readWorkflow, type ReadOptions, type ReadResult } from './read.ts';
export { artifact as artifactSchema } from './spec/data-schema.ts';
export { timestamp } from './spec/globals.ts';
export type { HelmStep } from './spec/helm-step.ts';
export { httpStepSchema, type HttpStep, type KeyRef } from './spec/http-step.ts';
export { templatesOf } from './spec/library.ts';
export type { Lock } from './spec/locks.ts';
export { specOver } from './spec/merge.ts';
export { hasContainer, podFieldsIn, type ContainerStep, type PodRequest } from './spec/pod.ts';
export { resourceStepSchema, type ResourceStep } from './spec/resource-step.ts';
export type { Artifact, Template, Workflow } from './spec/schema.ts';
export { isFailure, isFinished, type NodePhase, type NodeStatus, type WorkflowStatus } from './status.ts';
export { readLifetime, readStatus } from './stored-status.ts';
export { planCron, type CronPlan, type Restaging } from './cron/plan.ts';
export { cronLabel, cronStageLabel, readCronRun, type CronRun } from './cron/runs.ts';
export { resubmitted, submitted, withOptions, type SubmitOptions } from './edits/submit.ts';
export { retried, type RetryOptions } from './edits/retry.ts';
export { resumed, suspended, withSuspendNodesSet } from './edits/suspend.ts';
