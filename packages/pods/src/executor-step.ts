import { BelayError, listAt, overlay, sleep, textAt, valueAt, type JsonObject } from '@belay/core';
import { createdBy } from '@belay/kube';
import { ownerMetadata, type Start, type StepContext, type StepResult } from '@belay/workflow';
import { assignmentEnv, type Assignment } from './assignment.ts';
import { withInputArtifacts } from './input-artifacts.ts';
import {
  executorContainer,
  executorResources,
  mainOf,
  nonRootIn,
  podFor,
  withoutStrays,
} from './manifest.ts';
import type { PodHost } from './settings.ts';
import type { StepPod } from './step-pod.ts';
import { isFinal, newsIn, newsInLastWords, taskResultOf, type News } from './task-result.ts';
import { judgePod, mainStatusOf, type Ending } from './verdict.ts';

export interface ExecutorRun {
  readonly host: PodHost;
  readonly pod: StepPod;
  readonly start: Start;
  readonly step: Assignment['step'];
  readonly context: StepContext;
}

/** A pod that the kubelet turns away this often will not fare better next time. */
const mostEvictions = 5;
/** The executor's own status after SIGTERM. */
const terminated = 143;

/** Runs a resource, Helm or HTTP step in an executor pod. A pod that is taken away is replaced, and its wait goes on. */
export async function runInExecutor(run: ExecutorRun): Promise<StepResult> {
  const { host, pod, start, context } = run;
  const { client } = host;
  const report = await taskResultOf(client, host.workflow.metadata.namespace, start.node);
  let acted = start.resumed === 'Running';
  let said: string | undefined;
  const hear = (object: JsonObject | undefined): News | undefined => {
    const news =
      textAt(object, 'metadata', 'annotations', createdBy) === start.idempotencyKey
        ? newsIn(object)
        : undefined;
    acted ||= news?.phase === 'Running';
    if (acted) context.onRunning();
    if (news !== undefined && !isFinal(news)) context.onProgress((said = news.message));
    return news;
  };
  const untilReported = async (from: JsonObject | undefined, signal: AbortSignal): Promise<StepResult> => {
    for await (const object of client.follow(report, { ...pod.calls, signal, from })) {
      const news = hear(object);
      if (isFinal(news)) return news;
    }
    throw new Error('a report is followed without end');
  };

  for (let evictions = 0; ;) {
    // The report outlives its pod, and may hold the end of a step whose pod is long gone.
    const reported = await client.find(report, pod.calls);
    const known = hear(reported);
    if (isFinal(known)) return finish(run, known);

    const current = await pod.create(manifestFor(run, acted));
    const over = new AbortController();
    const signal = AbortSignal.any([context.signal, over.signal]);
    const outcome = await Promise.race([
      untilReported(reported, signal),
      untilEnded(run, current, signal, () => said),
    ]).finally(() => over.abort());
    if (!('state' in outcome)) return finish(run, outcome);

    const news = [hear(await client.find(report, pod.calls)), newsInLastWords(outcome.exit?.said ?? '')].find(
      isFinal,
    );
    if (news !== undefined) return finish(run, news);
    const lost = outcome.lost ?? (outcome.exit?.code === terminated ? 'evicted' : undefined);
    if (lost === undefined || (lost === 'evicted' && ++evictions > mostEvictions)) {
      const cause =
        [outcome.message, outcome.exit?.said.trim()].filter(Boolean).join(': ') || 'it said nothing';
      return finish(run, {
        phase: 'Error',
        message: `the executor ended without a result: ${cause}. See the log of the pod ${start.pod.name}.`,
      });
    }
    context.onProgress(`its executor pod was ${lost}, and is being replaced`);
    // Without the right to report, its last words are all that tells how far it got.
    const words = textAt(mainStatusOf(await pod.remove(current)), 'state', 'terminated', 'message');
    const parting = newsInLastWords(words ?? outcome.exit?.said ?? '');
    if (isFinal(parting)) return parting;
    acted ||= parting?.phase === 'Running';
    await sleep(evictions * 1000, context.signal);
  }
}

/** The executor can report before the kubelet does, so a pod that turns out to run brings back what it `said`. */
async function untilEnded(
  { pod, context }: ExecutorRun,
  from: JsonObject,
  signal: AbortSignal,
  said: () => string | undefined,
): Promise<Ending> {
  let wasPending = false;
  for await (const state of pod.states(from, { ...pod.calls, signal })) {
    const verdict = judgePod(state);
    if (verdict.state === 'ended') return verdict;
    if (verdict.state === 'pending') context.onProgress(verdict.message);
    else if (wasPending) context.onProgress(verdict.message ?? said());
    wasPending = verdict.state === 'pending';
  }
  throw new Error('a pod is followed without end');
}

async function finish({ pod }: ExecutorRun, result: StepResult): Promise<StepResult> {
  const last = await pod.find();
  if (last && listAt(last, 'spec', 'containers').length > 1) await pod.endRest(last);
  return { ...result, host: textAt(last, 'spec', 'nodeName') };
}

export function manifestFor(
  { host, start, step }: Pick<ExecutorRun, 'start' | 'step'> & { readonly host: Omit<PodHost, 'client'> },
  acted: boolean,
): JsonObject {
  const settings = host.settings();
  if (!settings.executor.image) {
    throw new BelayError('InvalidWorkflow', 'this step needs an executor pod, and no executor image is set', {
      remedy: 'Start the controller with --executor-image.',
    });
  }
  const { name = '', namespace = '', uid = '' } = host.workflow.metadata;
  const { node, idempotencyKey, pod: request } = start;
  const env = assignmentEnv({
    format: 2,
    node,
    idempotencyKey,
    acted,
    step,
    workflow: { name, namespace, uid },
    metadata: ownerMetadata(host.workflow, host.stored),
  });
  const main = executorContainer(settings, {
    env: [{ name: 'HOME', value: '/tmp' }, ...env],
    volumeMounts: [{ name: 'belay-tmp', mountPath: '/tmp' }],
    resources: executorResources,
  });
  const volumes = [{ name: 'belay-tmp', emptyDir: {} }, ...request.volumes];
  const patched = withInputArtifacts(
    withoutStrays(podFor(host, { ...start, pod: { ...request, volumes } }, main)),
    request.artifacts,
    settings,
  );
  const pod = overlay(patched, { spec: { containers: [nonRootIn(patched, mainOf(patched) ?? main)] } });
  return valueAt(pod, 'spec', 'automountServiceAccountToken') === false
    ? withOwnToken(pod, request.executorAccount)
    : pod;
}

/** The executor cannot work without a token, so it alone gets one: that of `executor.serviceAccountName`. */
function withOwnToken(pod: JsonObject, account: string | undefined): JsonObject {
  const sources = [
    { serviceAccountToken: { path: 'token' } },
    { configMap: { name: 'kube-root-ca.crt' } },
    { downwardAPI: { items: [{ path: 'namespace', fieldRef: { fieldPath: 'metadata.namespace' } }] } },
  ];
  if (account === undefined) {
    throw new BelayError(
      'InvalidWorkflow',
      'executor.serviceAccountName must not be empty if automountServiceAccountToken is false',
      {
        remedy: 'Name the account that the step should act as.',
      },
    );
  }
  const mount = {
    name: 'belay-token',
    mountPath: '/var/run/secrets/kubernetes.io/serviceaccount',
    readOnly: true,
  };
  return overlay(pod, {
    spec: {
      serviceAccountName: account,
      volumes: [{ name: mount.name, projected: { sources } }],
      containers: [{ name: 'main', volumeMounts: [mount] }],
    },
  });
}
