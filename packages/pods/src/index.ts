export { readAssignment, readStaging, secretVariable, type Assignment, type Delivery } from './assignment.ts';
export { runInPod, type PodOfStep } from './run-in-pod.ts';
export type { PodHost, PodSettings } from './settings.ts';
export { deletePod, stopPod } from './step-pod.ts';
export { fieldsOf, isFinal, lastWords, taskResultOf, type News } from './task-result.ts';
export { isLive } from './verdict.ts';
export { runWatchedContainer } from './watched-container.ts';
