export { delegating, type PodOfStep } from '../delegating.ts';
export { readAssignment, readStaging, secretVariable, type Assignment, type Delivery } from './assignment.ts';
export type { PodSettings } from './settings.ts';
export { deletePod, stopPod } from './step-pod.ts';
export { fieldsOf, isFinal, lastWords, taskResultOf, type News } from './task-result.ts';
export { isLive } from './verdict.ts';
