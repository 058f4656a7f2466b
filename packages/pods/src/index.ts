export type { PodEnvironment, PodSettings } from './environment.ts';
export { readExecutorTask, readStagedArtifacts, secretVariable } from './manifest/executor-input.ts';
export type { ExecutorTask, StagedArtifact } from './manifest/executor-input.ts';
export { interruptedExitCode, isFinal, terminationMessage } from './results/task-result.ts';
export { taskResultFields, taskResultOf, type TaskReport } from './results/task-result.ts';
export { runInPod, type PodOfStep } from './run/run-in-pod.ts';
export { runWithLog } from './run/run-with-log.ts';
export { deletePod, stopPod } from './watch/stop.ts';
export { isLive } from './watch/verdict.ts';
