import { BelayError, listAt, setAlarm, textAt, type JsonObject } from '@belay/core';
import type { Start, StepContext, StepOf, StepResult } from '@belay/workflow';
import { collectOutputs } from './container-outputs.ts';
import { withInputArtifacts } from './input-artifacts.ts';
import { mainOf, podFor, withoutStrays } from './manifest.ts';
import { commandFromRegistry, type Finding } from './registry/index.ts';
import type { PodHost } from './settings.ts';
import type { StepPod } from './step-pod.ts';
import { addressOnceReady, deadlineOf, isLive, judgePod, pastDeadline, type Ending } from './verdict.ts';
import { commandOf, scriptPath, withScript, wrapped } from './wrapper.ts';

export interface ContainerRun {
  readonly host: PodHost;
  readonly pod: StepPod;
  readonly start: Start;
  readonly step: StepOf<'container'>;
  readonly context: StepContext;
  /** Told once `main` has a log to read. */
  readonly onStarted?: (() => void) | undefined;
}

/** Runs a container or script template as a pod, or takes up the one that is running already. */
export async function runContainerStep(run: ContainerRun): Promise<StepResult> {
  const { pod, start } = run;
  const first = start.resumed === 'Running' ? await pod.find() : await createPod(run);
  const { ending, last } = await awaitEnd(run, first);
  if (last !== undefined && ending.lost === undefined && isLive(last)) await pod.endRest(last);
  return { ...(await collectOutputs(run, ending, last)), host: textAt(last, 'spec', 'nodeName') };
}

/** The registry is asked only when the command is all that the wrapper lacks. */
async function createPod(run: ContainerRun): Promise<JsonObject> {
  const { host, pod, start, step } = run;
  const settings = host.settings();
  const draft =
    (step.result || step.files.length > 0) && settings.executor.image && podFor(host, start, step.container);
  if (!draft || commandOf(mainOf(draft), settings) !== undefined) return pod.create(manifestFor(run));
  // One that was made before a restart does not depend on the registry again.
  const made = start.resumed && (await pod.find());
  if (made) return made;
  const source = { client: host.client, namespace: pod.target.namespace, pod: draft, calls: pod.calls };
  return pod.create(
    manifestFor(run, await commandFromRegistry(textAt(mainOf(draft), 'image') ?? '', source)),
  );
}

/** A step that needs nothing from us is a plain pod. Only one whose result or files are used is wrapped. */
export function manifestFor(
  { host, start, step }: Pick<ContainerRun, 'start' | 'step'> & { readonly host: Omit<PodHost, 'client'> },
  found?: Finding,
): JsonObject {
  const { container, source, result, files } = step;
  const settings = host.settings();
  const main =
    source === undefined ? container : { ...container, args: [...listAt(container, 'args'), scriptPath] };
  const bare = withInputArtifacts(podFor(host, start, main), start.pod.artifacts, settings);
  const pod = source === undefined ? bare : withScript(bare, source);
  if (!result && files.length === 0) return withoutStrays(pod);

  const command = commandOf(mainOf(pod), settings, found?.command);
  if (command !== undefined && settings.executor.image)
    return withoutStrays(wrapped(pod, step, command, settings));
  const [lack, remedy] = settings.executor.image
    ? [
        `its command is not known (${found?.failure ?? 'its image has none'})`,
        "Give the step a command, or add its image to the 'images' setting.",
      ]
    : ['no executor image is set', 'Pass --executor-image.'];
  if (files[0] !== undefined) {
    throw new BelayError(
      'InvalidWorkflow',
      `cannot read the file of output '${files[0].name}', because ${lack}`,
      { remedy },
    );
  }
  host.onWarning(
    start.node,
    `its result is its whole log, standard error included, because ${lack}. ${remedy}`,
  );
  return withoutStrays(pod);
}

async function awaitEnd(
  run: ContainerRun,
  first: JsonObject | undefined,
): Promise<{ ending: Ending; last: JsonObject | undefined }> {
  const { pod, context } = run;
  const overdue = new AbortController();
  let cancelAlarm: (() => void) | undefined;
  let [last, started] = [first, false];
  try {
    const signal = AbortSignal.any([context.signal, overdue.signal]);
    for await (const state of pod.states(first, { ...pod.calls, signal })) {
      const verdict = judgePod((last = state));
      if (!started && (verdict.state === 'running' || (verdict.state === 'ended' && verdict.exit))) {
        started = true;
        run.onStarted?.();
      }
      if (verdict.state === 'ended') return { ending: verdict, last };
      if (verdict.state === 'running')
        context.onRunning(
          textAt(state, 'spec', 'nodeName'),
          run.step.daemon ? addressOnceReady(state) : undefined,
        );
      context.onProgress(verdict.message);
      // The kubelet fails the pod only once its containers have gone, which may be half a minute later.
      // A second's slack lets the news of a `main` that ended just in time arrive.
      const deadline = deadlineOf(state) + 1000 + Date.now() - run.host.client.serverTime();
      if (deadline > 0) cancelAlarm ??= setAlarm(deadline, () => overdue.abort());
    }
  } catch (error) {
    if (!overdue.signal.aborted) throw error;
  } finally {
    cancelAlarm?.();
  }
  return { ending: pastDeadline, last };
}
