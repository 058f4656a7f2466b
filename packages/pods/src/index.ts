export type { PodEnvironment, PodSettings } from './environment.ts';
export { draftPod } from './manifest/container-pod.ts';
export { readTask, type ExecutorCommand, type TaskOf } from './manifest/executor-input.ts';
export { authoritiesFolder, authoritiesSecret } from './manifest/executor-pod.ts';
export { progressFile } from './manifest/argo-environment.ts';
export { fitResources } from './manifest/fit-resources.ts';
export { artifactGCPod } from './manifest/gc-pod.ts';
export { isRestarted } from './manifest/restarts.ts';
export { secretPath, tunnelIn } from './manifest/store-access.ts';
export { archivesLogsAnnotation } from './manifest/wrapper.ts';
export { busybox, wrapperMount } from './manifest/wrapper-script.ts';
export {
  maxSealedLength,
  outputTail,
  outputText,
  progressIn,
  progressPrefix,
  reportKeyVariable,
  reportPrefix,
  seal,
  type Report,
} from './results/report.ts';
export { interruptedExitCode, isFinal, maxMessageBytes, terminationMessage } from './results/task-result.ts';
export { taskResultFields, taskResultOf, type TaskReport } from './results/task-result.ts';
export { takeUpInheritedPod } from './run/inherited-pod.ts';
export { runInPod, type PodOfStep } from './run/run-in-pod.ts';
export { runWithLog } from './run/run-with-log.ts';
export { awaitEnd, deletePod, stopPod } from './watch/stop.ts';
export { hasLiveSidecars, isLive, judgePod } from './watch/verdict.ts';
export { locksKey, locksOfPod } from './manifest/locks.ts';
