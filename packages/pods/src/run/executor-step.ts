import { backoff, sleep, type KubeObject, type Pod } from '@belay/core';
import { outcomeUnknown, type BuiltInStep, type StepResult } from '@belay/workflow';
import { executorPod } from '../manifest/executor-pod.ts';
import { readSealed } from '../results/read-report.ts';
import { reportPrefix } from '../results/report.ts';
import { resourcesDurationOf } from '../results/resources-duration.ts';
import {
  findTaskResult,
  interruptedExitCode,
  isFinal,
  readTaskResult,
  readTerminationMessage,
  taskResultOf,
  type TaskReport,
} from '../results/task-result.ts';
import { wasDeletedUnscheduled } from '../watch/replacement.ts';
import type { StepPod } from '../watch/step-pod.ts';
import { mainStatusOf } from '../watch/step-containers.ts';
import { joinClauses, type PodOutcome } from '../watch/verdict.ts';

/** A pod that is evicted more often than this is not replaced again. */
const maxEvictions = 5;

/** Runs a built-in step in an executor pod. A pod that is deleted or evicted is replaced, and its wait goes on. */
export async function runExecutorStep(
  pod: StepPod,
  step: BuiltInStep,
  isRepeatable: boolean,
): Promise<StepResult> {
  const { environment, start, context, client } = pod;
  const taskResult = await taskResultOf(client, pod.target.namespace, start.node);
  let acted = start.resumed === 'Running';
  let { mayHaveActed } = start;
  let neverStarted = false;
  let progress: string | undefined;
  /** Reads a state of the WorkflowTaskResult, and passes the step's progress on. */
  const observe = (object: KubeObject | undefined): TaskReport | undefined => {
    const report = pod.owns(object) ? readTaskResult(object) : undefined;
    acted ||= report?.phase === 'Running';
    if (acted) context.onRunning();
    if (report !== undefined && !isFinal(report)) context.onProgress((progress = report.message));
    return report;
  };
  const awaitFinalReport = async (from: KubeObject | undefined, signal: AbortSignal): Promise<StepResult> => {
    const calls = { ...pod.calls, signal };
    const read = (): Promise<KubeObject | undefined> => findTaskResult(client, taskResult, calls);
    for await (const object of client.follow(taskResult, { ...calls, from, read })) {
      const report = observe(object);
      if (isFinal(report)) return report;
    }
    throw new Error('the watch of a WorkflowTaskResult ended');
  };
  const awaitPodOutcome = (first: Pod, signal: AbortSignal): Promise<PodOutcome> => {
    let wasPending = false;
    return pod.awaitOutcome(first, { ...pod.calls, signal }, ({ state, message }, latest) => {
      neverStarted = wasDeletedUnscheduled(latest);
      if (state === 'pending') context.onProgress(message);
      // The executor can report before the kubelet says that it runs, so its progress is shown again.
      else if (state === 'running' && wasPending) context.onProgress(message ?? progress);
      wasPending = state === 'pending';
    });
  };

  for (let evictions = 0; ;) {
    // The WorkflowTaskResult outlives its pod, and may hold the result of a step whose pod is long gone.
    const stored = await findTaskResult(client, taskResult, pod.calls);
    const earlier = observe(stored);
    if (isFinal(earlier)) return finish(pod, earlier);

    const manifest = executorPod(environment, start, step, acted);
    const isRecorded = !acted && !isRepeatable;
    const created = await (isRecorded && mayHaveActed ? pod.find() : pod.create(manifest, { isRecorded }));
    if (created === undefined) return outcomeUnknown('its executor pod was lost');
    mayHaveActed = true;
    const settled = new AbortController();
    const signal = AbortSignal.any([context.signal, settled.signal]);
    const waits = [awaitFinalReport(stored, signal), awaitPodOutcome(created, signal)];
    const outcome = await Promise.race(waits).finally(() => settled.abort());
    if (!('state' in outcome)) return finish(pod, outcome);

    const { reason, message, exit } = outcome;
    const latest = observe(await findTaskResult(client, taskResult, pod.calls));
    const result =
      [latest, readTerminationMessage(exit?.message)].find(isFinal) ??
      (await readFromLog(pod, exit?.message));
    if (result !== undefined) return finish(pod, result);
    const isEvicted = reason === 'PodEvicted' || exit?.code === interruptedExitCode;
    if (isEvicted ? evictions >= maxEvictions : reason !== 'PodDeleted') {
      const cause = joinClauses(message, exit?.message.trim()) || 'it said nothing';
      return finish(pod, {
        phase: 'Error',
        reason: isEvicted ? 'PodEvicted' : (reason ?? 'ContainerFailed'),
        message: `the executor ended without a result: ${cause}. See the log of the pod ${start.pod.name}.`,
      });
    }

    const how = isEvicted ? 'evicted' : 'deleted';
    context.onProgress(
      `its executor pod was ${how}${acted || isRepeatable ? ', and is being replaced' : ''}`,
    );
    // If the executor may not write a WorkflowTaskResult, only its termination message says how far it got.
    const terminated = mainStatusOf(await pod.remove(created))?.state?.terminated;
    const last = readTerminationMessage(terminated?.message ?? exit?.message);
    if (isFinal(last)) return last;
    acted ||= last?.phase === 'Running';
    if (isRecorded && !acted && neverStarted) {
      mayHaveActed = false;
      context.retractAction();
    }
    if (isEvicted) await sleep(backoff(evictions++, { initial: 1000, max: 4000 }), context.signal);
  }
}

/** The executor's termination message is the prefix alone if its result did not fit there. */
async function readFromLog(pod: StepPod, message: string | undefined): Promise<StepResult | undefined> {
  const last = message === reportPrefix ? await pod.find() : undefined;
  const report = last && readTaskResult(await readSealed(pod, last, 'main', true));
  return isFinal(report) ? report : undefined;
}

async function finish(pod: StepPod, result: StepResult): Promise<StepResult> {
  const last = await pod.find();
  if (last?.spec?.containers?.some(({ name }) => name !== 'main')) await pod.stopSidecars(last);
  return {
    ...result,
    host: last?.spec?.nodeName,
    resourcesDuration: last && resourcesDurationOf(last, pod.client.serverTime()),
  };
}
