export { delegating, type PodOfStep } from '../delegating.ts';
export { readAssignment, type Assignment } from './assignment.ts';
export { overlay } from './overlay.ts';
export { argo, instanceLabel, type PodSettings } from './settings.ts';
export { deletePod, stopPod } from './step-pod.ts';
export { fieldsOf, isFinal, lastWords, taskResultOf, type News } from './task-result.ts';
export { isLive } from './verdict.ts';
