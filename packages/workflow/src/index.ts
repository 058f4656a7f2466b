export {
  artifactGCFinalizer,
  garbageIn,
  hasArtifactGC,
  withDeleted,
  type Garbage,
} from './artifacts/garbage.ts';
export {
  hasStore,
  keyOf as artifactKeyOf,
  locationOf,
  secretsOf,
  storeKindOf,
  within,
} from './artifacts/location.ts';
export {
  relocated,
  repositoriesConfigMap,
  repositoryIn,
  stepFolderIn,
  usesArtifacts,
} from './artifacts/repository.ts';
export { artifact as artifactSchema, repository as repositorySchema } from './artifacts/schema.ts';
export type { Location, Repository, RepositoryStatus } from './artifacts/schema.ts';
export type { Upload } from './artifacts/uploads.ts';
export type { StepValidators } from './check/context.ts';
export { describeCycle, orderOrCycle } from './check/graph.ts';
export { forecastCron } from './cron/forecast.ts';
export { planCron, type CronPlan } from './cron/plan.ts';
export { cronLabel, cronStageLabel, readCronRun, type CronRun } from './cron/runs.ts';
export { withArtifactKeys } from './edits/artifact-keys.ts';
export { nodeSelector } from './edits/node-selector.ts';
export { retried, withRetryCompleted, type RetryOptions } from './edits/retry.ts';
export { resubmitted, submitted, withOptions, type SubmitOptions } from './edits/submit.ts';
export { resumed, suspended, unsuspended, withSuspendNodesSet, type NodeChange } from './edits/suspend.ts';
export { enclosingNames } from './engine/assumptions.ts';
export { Engine, type Transition, type WorkflowSnapshot } from './engine/engine.ts';
export { failureAnnotationFor, failureIn } from './engine/failure.ts';
export type { Effect, Start } from './engine/protocol/effects.ts';
export type { RequestEvent, Shutdown, WorkflowEvent } from './engine/protocol/events.ts';
export type { Answer, LockRequest, Request, RequestKind } from './engine/protocol/requests.ts';
export {
  maxOutputBytes,
  outcomeUnknown,
  resultOfError,
  StepCancelled,
  type ContainerState,
  type StepContext,
  type StepResult,
} from './engine/protocol/step-contract.ts';
export { runningSteps } from './engine/running-steps.ts';
export { storedWork, type StoredStep } from './engine/stored-work.ts';
export { submissionFor, type ReceivedEvent } from './events/binding.ts';
export {
  archivingLabel,
  argo,
  argoVersion,
  awaitingApprovalLabel,
  completedLabel,
  configMapTypeLabel,
  instanceLabel,
  instanceSelector,
  maxLabelLength,
  nodeIdAnnotation,
  phaseLabel,
  templateLabel,
  workflowLabel,
} from './names.ts';
export { checkDefaultSpec } from './read/default-spec.ts';
export type { TemplateFinder, TemplateSource } from './read/import-templates.ts';
export { importLateTemplate } from './read/late-template.ts';
export { lintDocument, templateKinds } from './read/lint.ts';
export { readWorkflow, type ReadOptions, type ReadResult } from './read/read-workflow.ts';
export type { Sample, Samples } from './metrics/samples.ts';
export { clusterAnnotation, clusterNamedBy } from './spec/cluster.ts';
export type { KeyRef } from './spec/fields.ts';
export type { Lock } from './spec/locks.ts';
export { specOver } from './spec/merge.ts';
export { ownerMetadata } from './spec/owner.ts';
export { hasContainer, podFieldsIn, readPodSpecPatch, type PodRequest } from './spec/pod.ts';
export type { Artifact, Template, Workflow } from './spec/schema.ts';
export { templatesInUse, templatesOf } from './spec/template-library.ts';
export { givenFields } from './spec/unsupported-fields.ts';
export { clusterOf, inCluster } from './status/cluster.ts';
export { compressNodes, decompressNodes, readStoredStatus } from './status/compression.ts';
export { heldLocksIn } from './status/locks.ts';
export { nodesIn } from './edits/stored.ts';
export { answeredBy } from './status/answer.ts';
export { failedByChild, isActionRecorded } from './status/messages.ts';
export { possibleSecretsIn } from './status/output-secrets.ts';
export { readRetention, readStatus } from './status/read.ts';
export { timestamp } from './status/timestamp.ts';
export {
  isFailure,
  isFinished,
  type NodePhase,
  isStep,
  type NodeStatus,
  type ResourcesDuration,
  type WorkflowStatus,
} from './status/types.ts';
export { resultAnnotation, unpackRatioAnnotation } from './spec/settings.ts';
export type { ContainerStep, StepContainer } from './templates/container/kind.ts';
export {
  builtInStepSchema,
  clusterOfStep,
  isBuiltInStep,
  type BuiltInStep,
  type Step,
  type StepOf,
} from './templates/kinds.ts';
export { judgeHttpResponse } from './templates/http/verdict.ts';
