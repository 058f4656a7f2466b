import { BelayError, sleep } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import type { StepResult } from '@belay/workflow';
import { runContainerStep, type ContainerRun } from './container-step.ts';
import { deletePod, StepPod } from './step-pod.ts';
import { reportPrefix } from './wrapper-script.ts';

/** Time for the last lines of a log to arrive. */
const logGrace = 5000;
/** Someone is waiting at a terminal, so a stop does not outlast an outage. */
const stopGrace = 10_000;
/** A program may print without ever ending a line. */
const longestLine = 16_384;

/** Runs a container step while passing on its log. `dispose` is given the way to delete the pod, which nothing owns. */
export async function runWatchedContainer(
  run: Omit<ContainerRun, 'pod'>,
  onLine: (line: string) => void,
  dispose: (remove: () => Promise<void>) => Promise<void>,
): Promise<StepResult> {
  const { host, start, context } = run;
  const givenUp = new AbortController();
  const { signal } = context;
  signal.addEventListener('abort', () => setTimeout(() => givenUp.abort(signal.reason), stopGrace).unref());
  const detached = AbortSignal.any([context.detached, givenUp.signal]);
  const pod = await StepPod.of(host, start, { ...context, detached });
  const done = new AbortController();
  const warn = (what: string, error: unknown): void =>
    host.onWarning(start.node, `${what}: ${BelayError.from(error).reason}`);
  let streamed: Promise<void> = Promise.resolve();
  const onStarted = (): void => {
    streamed = streamLines(host.client, pod, done.signal, onLine).catch((error: unknown) => {
      if (!done.signal.aborted) warn('cannot read its log', error);
    });
  };
  try {
    return await pod.stoppedOnCancel(runContainerStep({ ...run, pod, onStarted }));
  } finally {
    await Promise.race([streamed, sleep(signal.aborted ? 0 : logGrace, done.signal).catch(() => {})]);
    done.abort();
    await dispose(async () => {
      const calls = { signal: AbortSignal.timeout(10_000) };
      await pod
        .find(calls)
        .then((found) => found && deletePod(host.client, pod.target, found, calls))
        .catch((error: unknown) => warn(`its pod ${pod.target.name} remains`, error));
    });
  }
}

async function streamLines(
  client: KubeClient,
  pod: StepPod,
  signal: AbortSignal,
  onLine: (line: string) => void,
): Promise<void> {
  let unfinished = '';
  for await (const piece of client.log(pod.target, { container: 'main', follow: true, signal })) {
    const lines = (unfinished + piece).split('\n');
    unfinished = (lines.at(-1)?.length ?? 0) > longestLine ? '' : (lines.pop() ?? '');
    for (const line of lines) if (!line.startsWith(reportPrefix)) onLine(line.replace(/\r$/, ''));
  }
  if (unfinished !== '') onLine(unfinished);
}
