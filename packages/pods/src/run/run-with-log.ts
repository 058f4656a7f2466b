import { BelayError, onAbort, sleep, type Pod } from '@belay/core';
import {
  StepCancelled,
  type ContainerStep,
  type Start,
  type StepContext,
  type StepResult,
} from '@belay/workflow';
import type { PodEnvironment } from '../environment.ts';
import { followLog } from '../watch/log.ts';
import { stepStatusesOf } from '../watch/step-containers.ts';
import { StepPod } from '../watch/step-pod.ts';
import { deletePod } from '../watch/stop.ts';
import { runContainerStep } from './container-step.ts';

/** How long the last lines of a log may take to arrive. */
const logTimeout = 5000;
/** Someone is waiting at a terminal, so stopping or deleting the pod does not wait for an outage to end. */
const cleanUpTimeout = 10_000;

interface LogOptions {
  /** Aborts when the user wants the whole run to stop. */
  readonly interrupted: AbortSignal | undefined;
  readonly onLine: (line: string) => void;
  /** No object owns the pod, so the caller has to call `remove`, at once or later. */
  readonly onEnded: (remove: () => Promise<void>) => Promise<void>;
}

/** For `belay run`: runs a container step as a pod, and passes on its log. */
export async function runWithLog(
  environment: PodEnvironment,
  start: Start<ContainerStep>,
  context: StepContext,
  { interrupted, onLine, onEnded }: LogOptions,
): Promise<StepResult> {
  const { signal } = context;
  const overdue = new AbortController();
  const giveUpSoon = (): void => void setTimeout(() => overdue.abort(signal.reason), cleanUpTimeout).unref();
  let stopListening: (() => void) | undefined;
  signal.addEventListener('abort', () => {
    // After a timeout the workflow goes on, and must not do so beside the pod.
    const hasTimedOut = signal.reason instanceof StepCancelled && signal.reason.deadline !== undefined;
    if (hasTimedOut && !interrupted?.aborted) stopListening = onAbort(interrupted, giveUpSoon);
    else giveUpSoon();
  });
  const detached = AbortSignal.any([context.detached, overdue.signal]);
  const pod = await StepPod.of(environment, start, { ...context, detached });
  const warn = (what: string, error: unknown): void => pod.warn(`${what}: ${BelayError.from(error).reason}`);
  const ended = new AbortController();
  const logged = new Map<string, Promise<void>>();
  const followNewLogs = (state: Pod): void => {
    for (const status of stepStatusesOf(state)) {
      const { name = '', state: now } = status ?? {};
      if (logged.has(name) || !(now?.running ?? now?.terminated)) continue;
      const named = (line: string): void => onLine(start.step.set ? `${name}: ${line}` : line);
      logged.set(
        name,
        followLog(pod, name, ended.signal, named).catch((error: unknown) => {
          if (!ended.signal.aborted) warn('cannot read its log', error);
        }),
      );
    }
  };
  try {
    return await runContainerStep(pod, start.step, followNewLogs);
  } finally {
    stopListening?.();
    await Promise.race([
      Promise.all(logged.values()),
      sleep(signal.aborted ? 0 : logTimeout, ended.signal).catch(() => {}),
    ]);
    ended.abort();
    await onEnded(async () => {
      const calls = { signal: AbortSignal.timeout(cleanUpTimeout) };
      await pod
        .find(calls)
        .then((found) => found && deletePod(pod.client, pod.target, found, calls))
        .catch((error: unknown) => warn(`its pod ${pod.target.name} remains`, error));
    });
  }
}
