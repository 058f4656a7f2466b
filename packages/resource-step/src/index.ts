export { Lane } from '@belay/conditions';
export { observeResourceStep, type ObjectVerdict, type ObservedObjects } from './observe.ts';
export { checkResourceStep } from './plan/plan.ts';
export { isRepeatableStep } from './repeatable.ts';
export { runResourceStep, undoResourceStep, type ResourceStepResult } from './run.ts';
export type { StepOptions } from './session.ts';
export type { ResourceStep } from './step.ts';
export { waitForObject, type WaitOptions } from './wait.ts';
export { findWritten, objectsWrittenBy, type WrittenObject } from './written.ts';
