import { setAlarm, sleep, textAt, type Pod } from '@belay/core';
import type { ContainerStep, StepResult } from '@belay/workflow';
import { basePod, mainOf } from '../manifest/base-pod.ts';
import { commandOf, containerPod, withMainDefaults } from '../manifest/container-pod.ts';
import { needsWrapper } from '../manifest/wrapper.ts';
import { commandFromRegistry, type CommandLookup } from '../registry/look-up.ts';
import { containerResult } from '../results/container-outputs.ts';
import { wasScheduled } from '../watch/scheduled.ts';
import type { StepPod } from '../watch/step-pod.ts';
import { deadlineOf, isLive, judgePod, pastDeadline, podDeleted, readyAddressOf } from '../watch/verdict.ts';
import type { PodOutcome } from '../watch/verdict.ts';

/** How long after a pod's deadline the status of a `main` that exited just in time may still arrive. */
const deadlineSlack = 1000;
const pendingRepeat = 5000;

/** Runs a container or script step, or resumes it. `onLogReady` is called for each state in which `main` has a log. */
export async function runContainerStep(
  pod: StepPod,
  step: ContainerStep,
  onLogReady?: () => void,
): Promise<StepResult> {
  const { resumed, pendingUntil = Infinity } = pod.start;
  const over = new AbortController();
  const clearAlarm = setAlarm(pendingUntil, () => void reportWhilePending(pod, over.signal).catch(() => {}));
  try {
    const existing = resumed && (await pod.find());
    if (!existing && (resumed === 'Running' || (await wasScheduled(pod)))) return podDeleted;
    const first = existing ?? (await createPod(pod, step));
    const { outcome, last } = await followPod(pod, step, first, onLogReady);
    const isRemoved = outcome.reason === 'PodDeleted' || outcome.reason === 'PodEvicted';
    if (!isRemoved && isLive(last)) await pod.stopSidecars(last);
    await pod.awaitExit(last);
    return { ...(await containerResult(pod, step, outcome, last)), host: last.spec?.nodeName };
  } finally {
    clearAlarm();
    over.abort();
  }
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
  const draft =
    needsWrapper(step) &&
    settings.executor.image &&
    basePod(environment, start, withMainDefaults(step, settings));
  let lookup: CommandLookup | undefined;
  if (draft && commandOf(mainOf(draft), settings) === undefined) {
    const image = textAt(mainOf(draft), 'image') ?? '';
    lookup = await commandFromRegistry(image, draft, { client, namespace: target.namespace, calls });
  }
  const { manifest, warning } = containerPod(environment, start, step, lookup);
  if (warning !== undefined) pod.warn(warning);
  return pod.create(manifest);
}

/** Reports the pod's progress until its step has ended or its deadline has passed. */
async function followPod(
  pod: StepPod,
  { daemon }: ContainerStep,
  first: Pod,
  onLogReady: (() => void) | undefined,
): Promise<{ outcome: PodOutcome; last: Pod }> {
  const { context, client } = pod;
  const overdue = new AbortController();
  const calls = { ...pod.calls, signal: AbortSignal.any([context.signal, overdue.signal]) };
  let cancelAlarm: (() => void) | undefined;
  let last = first;
  try {
    const outcome = await pod.awaitOutcome(first, calls, (verdict, state) => {
      last = state;
      if (verdict.state === 'ended' ? verdict.exit : verdict.state === 'running') onLogReady?.();
      if (verdict.state === 'ended') return;
      if (verdict.state === 'running')
        context.onRunning(state.spec?.nodeName, daemon ? readyAddressOf(state) : undefined);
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
