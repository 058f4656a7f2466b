export type { StepValidators } from './check/template.ts';
export { Engine, type Progress, type Transition } from './engine/engine.ts';
export type { Effect, Shutdown, StepFinished, WorkflowEvent } from './engine/protocol.ts';
export { readWorkflow, type ReadOptions, type ReadResult } from './read.ts';
export { timestamp } from './spec/globals.ts';
export type { ResourceStep } from './spec/resource-step.ts';
export type { Workflow } from './spec/schema.ts';
export { isFailure, isFinished, type NodePhase, type NodeStatus, type WorkflowStatus } from './status.ts';
