import { setAlarm, sleep, textAt, type Pod } from '@belay/core';
import type { ContainerStep, StepResult } from '@belay/workflow';
import { containerOf } from '../manifest/base-pod.ts';
import { commandOf, containerPod, draftPod } from '../manifest/container-pod.ts';
import { needsWrapper } from '../manifest/wrapper.ts';
import { commandFromRegistry, type CommandLookup } from '../registry/look-up.ts';
import { containerResult, storedArtifacts } from '../results/container-outputs.ts';
import { resourcesDurationOf } from '../results/resources-duration.ts';
import { isRestartable, wasDeletedUnscheduled } from '../watch/replacement.ts';
import { wasScheduled } from '../watch/scheduled.ts';
import type { StepPod } from '../watch/step-pod.ts';
import {
  containerStatesOf,
  deadlineOf,
  exitTimeOf,
  hasLiveSidecars,
  isLive,
  judgePod,
  pastDeadline,
  podDeleted,
  readyAddressOf,
} from '../watch/verdict.ts';
import type { PodOutcome } from '../watch/verdict.ts';
import { SelfReportedProgress } from './progress.ts';
import { Tunnels } from './tunnels.ts';

/** How long after a pod's deadline the status of a `main` that exited just in time may still arrive. */
const deadlineSlack = 1000;
const pendingRepeat = 5000;

/** Runs a container step, or resumes it. `onState` sees each state of its pod. */
export async function runContainerStep(
  pod: StepPod,
  step: ContainerStep,
  onState?: (state: Pod) => void,
): Promise<StepResult> {
  // A pod that is being stopped still has outputs to send.
  using tunnels = new Tunnels(pod);
  const observe = (state: Pod): void => {
    tunnels.observe(state);
    onState?.(state);
  };
  return await pod.run(
    (each) => runToEnd(each, step, { observe, refused: tunnels.refused }),
    storedArtifacts,
  );
}

interface Observer {
  readonly observe: (state: Pod) => void;
  /** Aborts, with the reason, if the pod cannot be served. */
  readonly refused: AbortSignal;
}

async function runToEnd(pod: StepPod, step: ContainerStep, observer: Observer): Promise<StepResult> {
  const { resumed, pendingUntil = Infinity } = pod.start;
  const over = new AbortController();
  const clearAlarm = setAlarm(pendingUntil, () => void reportWhilePending(pod, over.signal).catch(() => {}));
  try {
    const existing = resumed && (await pod.find());
    if (!existing && (resumed === 'Running' || (await wasScheduled(pod)))) return podDeleted;
    const { outcome, last } = await followAndReplace(
      pod,
      step,
      existing ?? (await createPod(pod, step)),
      observer,
    );
    // A short program can exit while its pod is still Pending. The next step need not wait, but `argo logs` skips such a pod.
    if (last.status?.phase === 'Pending' && !isLive(last))
      pod.environment.holdEnding?.(pod.untilPastPending(last));
    const isRemoved = outcome.reason === 'PodDeleted' || outcome.reason === 'PodEvicted';
    // The kubelet stops a pod that is past its own deadline.
    if (!isRemoved && outcome !== pastDeadline && outcome.exit === undefined && isLive(last))
      await pod.stopSidecars(last);
    await pod.awaitExit(last);
    const result = await containerResult(pod, step, outcome, last);
    // The companion waits for ever for a wrapper that could not be started.
    const hasLeftovers = hasLiveSidecars(last) || (isLive(last) && hasStartError(last));
    if (outcome.exit !== undefined && hasLeftovers) await pod.stopSidecars(last);
    const finishedAt = existing ? exitTimeOf(existing) : undefined;
    return {
      ...result,
      host: last.spec?.nodeName,
      resourcesDuration: resourcesDurationOf(last, pod.client.serverTime()),
      finishedAt,
    };
  } finally {
    clearAlarm();
    over.abort();
  }
}

/** Follows the pod, and replaces one in which nothing of the step has run. */
async function followAndReplace(
  pod: StepPod,
  step: ContainerStep,
  first: Pod,
  observer: Observer,
): Promise<{ outcome: PodOutcome; last: Pod }> {
  const { environment, context, start } = pod;
  for (let [current, restarts] = [first, start.podRestarts ?? 0]; ; current = await createPod(pod, step)) {
    const ended = await followPod(pod, step, current, observer);
    const isRestarted = isRestartable(ended.last, restarts, environment.settings());
    if (!isRestarted && !(wasDeletedUnscheduled(ended.last) && (await pod.isStillOwned()))) return ended;
    if (isRestarted) {
      restarts++;
      context.onPodRestart();
    }
    await pod.remove(ended.last);
  }
}

function hasStartError({ status }: Pod): boolean {
  return status?.containerStatuses?.some(({ state }) => state?.terminated?.reason === 'StartError') ?? false;
}

/** It reads the pod, because its watch may be behind. It repeats itself, because a new engine has not heard it. */
async function reportWhilePending(pod: StepPod, over: AbortSignal): Promise<void> {
  for (; ; await sleep(pendingRepeat, over)) {
    const state = await pod.find();
    if (state !== undefined && judgePod(state).state !== 'pending') return;
    pod.context.onStillPending();
  }
}

/** The image's registry is asked only for a step that is to be wrapped and whose command is not known. */
async function createPod(pod: StepPod, step: ContainerStep): Promise<Pod> {
  const { environment, start, client, target, calls } = pod;
  const settings = environment.settings();
  const lookups = new Map<string, CommandLookup>();
  if (needsWrapper(step, start.pod) && settings.executor.image) {
    const draft = draftPod(environment, start, step);
    for (const { name } of step.containers) {
      const container = containerOf(draft, name);
      if (commandOf(container, settings) !== undefined) continue;
      const image = textAt(container, 'image') ?? '';
      lookups.set(
        name,
        await commandFromRegistry(image, draft, { client, namespace: target.namespace, calls }),
      );
    }
  }
  const { manifest, warning } = containerPod(environment, start, step, lookups);
  if (warning !== undefined) pod.warn(warning);
  return pod.create(manifest);
}

/** Reports the pod's progress until its step has ended or its deadline has passed. */
async function followPod(
  pod: StepPod,
  step: ContainerStep,
  first: Pod,
  { observe, refused }: Observer,
): Promise<{ outcome: PodOutcome; last: Pod }> {
  const { context, client } = pod;
  const overdue = new AbortController();
  const calls = { ...pod.calls, signal: AbortSignal.any([context.signal, overdue.signal, refused]) };
  using progress = new SelfReportedProgress(pod, step);
  let cancelAlarm: (() => void) | undefined;
  let last = first;
  try {
    const outcome = await pod.awaitOutcome(first, calls, (verdict, state) => {
      last = state;
      observe(state);
      progress.observe(state);
      if (step.set) context.onContainers(containerStatesOf(state));
      if (verdict.state === 'ended') return;
      if (verdict.state === 'running')
        context.onRunning(state.spec?.nodeName, step.daemon ? readyAddressOf(state) : undefined);
      context.onProgress(verdict.message, state.spec?.nodeName);
      // The kubelet fails the pod only once its containers have exited, which may be half a minute after the deadline.
      const deadline = deadlineOf(state) + deadlineSlack + Date.now() - client.serverTime();
      if (!isLive(state)) cancelAlarm?.();
      else if (deadline > 0) cancelAlarm ??= setAlarm(deadline, () => overdue.abort());
    });
    return { outcome, last };
  } catch (error) {
    if (!overdue.signal.aborted) throw error;
    return { outcome: pastDeadline, last };
  } finally {
    cancelAlarm?.();
  }
}
