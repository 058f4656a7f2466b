// The templates that the runtime carries out as steps.
import { parseDuration } from '@belay/core';
import { StepRepository } from '../../artifacts/repository.ts';
import type { Upload } from '../../artifacts/uploads.ts';
import { claimVolumes, containerNamesOf, hasContainer, podRequestOf, isDaemon } from '../../spec/pod.ts';
import { readCount } from '../../spec/settings.ts';
import { clusterOf, inCluster } from '../../status/cluster.ts';
import { actionRecorded, isActionRecorded, progressOf, stoppingOn } from '../../status/messages.ts';
import { kindOf, withCluster, type Step } from '../../templates/kinds.ts';
import type { Deadline } from '../coroutines/cancel-scope.ts';
import type { Inbox, Routine } from '../coroutines/scheduler.ts';
import type { NodeOutcome } from '../nodes/node-tree.ts';
import type { Cancellation } from '../protocol/effects.ts';
import type { StepEvent } from '../protocol/events.ts';
import type { StepResult } from '../protocol/step-contract.ts';
import type { RunState } from '../run-state.ts';
import { outputParameters } from '../scope/outputs.ts';
import type { ActiveTemplate } from './call.ts';
import { ContainerNodes } from './container-nodes.ts';

export const deadlineExceeded = 'Step exceeded its deadline';

/** The earlier of a template's `timeout` and `activeDeadlineSeconds`. For a container, the kubelet enforces the second. */
export function deadlineOf(run: RunState, { node, template, scope }: ActiveTemplate): Deadline {
  const { timeout, activeDeadlineSeconds: seconds } = template;
  const allowed = Math.min(
    timeout ? parseDuration(scope.fill(timeout)) : Infinity,
    (seconds && !hasContainer(template) ? readCount(scope.fill(seconds)) * 1000 : 0) || Infinity,
  );
  return { at: run.nodes.timeOf(node, 'startedAt') + allowed, message: deadlineExceeded };
}

/** A cancelled step is still awaited, so that no exit handler races with it. */
export function* runStep(run: RunState, active: ActiveTemplate, step: Step): Routine<NodeOutcome> {
  const { nodes, outbox } = run;
  const { node, template, scope, cancelScope, resumed, caller, parent, avoidNodes = [] } = active;
  // A step that an earlier engine started may have a pod to stop, so it is started again and then cancelled.
  if (cancelScope.cancellation && resumed === undefined)
    return { phase: 'Failed', message: cancelScope.cancellation.message };

  const fill = (text: string): string => scope.fill(text);
  const pod = podRequestOf(template, {
    workflow: run.spec,
    parent,
    name: nodes.podName(node.name, template.name),
    fill,
    fillShared: (text) =>
      scope.orElse((name) => (/^(steps|tasks)\./.test(name) ? caller.value(name) : undefined)).fill(text),
    artifacts: node.inputs?.artifacts ?? [],
    repository: new StepRepository(run, template, fill),
    claims: claimVolumes(run.metadata.name, run.spec, fill),
    avoidNodes,
  });
  const pendingTimeout = template.pendingTimeout ? parseDuration(fill(template.pendingTimeout)) : Infinity;
  const startedAt = nodes.timeOf(node, 'startedAt');
  const pendingUntil = startedAt + pendingTimeout;
  // After an outage, only a container's pod knows whether it has started.
  const hasOwnAlarm = step.kind === 'container' && pendingUntil < Infinity;
  const onExit = nodes.isInExitHandler(node);
  // Another controller does not record an action before it sends it.
  if (run.isTakingOver && resumed === 'Pending' && step.kind !== 'container')
    nodes.setMessage(node, actionRecorded(progressOf(node)));
  const mayHaveActed = isActionRecorded(node);
  const locks = run.locks.heldBy([...nodes.boundariesOf(node), node]).map(({ id }) => id);
  const events = outbox.start({
    node: node.id,
    nodeName: node.name,
    step: withCluster(step, clusterOf(node)),
    pod,
    onExit,
    resumed,
    mayHaveActed,
    ...(locks.length > 0 && { locks }),
    ...(resumed === 'Pending' &&
      step.kind === 'container' && { earlier: { startedAt, wasScheduled: node.hostNodeName !== undefined } }),
    ...(node.failedPodRestarts && { podRestarts: node.failedPodRestarts }),
    ...(hasOwnAlarm && { pendingUntil }),
    ...(step.kind === 'container' && cancelScope.deadline < Infinity && { deadline: cancelScope.deadline }),
  });
  let cancellation: Cancellation | undefined;
  const cancel = (cause: Cancellation): void => {
    if (cancellation === undefined) outbox.cancel(node.id, (cancellation = cause));
  };
  const stopListening = cancelScope.onCancel(cancel);
  const onStillPending = (): void => {
    if (node.phase === 'Pending')
      cancel({ reason: 'DeadlineExceeded', message: 'Step exceeded its pendingTimeout', at: pendingUntil });
  };
  const clearAlarm = run.scheduler.setAlarm(hasOwnAlarm ? Infinity : pendingUntil, onStillPending);
  const containers = template.containerSet && new ContainerNodes(nodes, active);
  const { uploads } = pod;
  const result = yield* awaitResult(run, active, events, { onStillPending, containers });
  stopListening();
  clearAlarm();
  const outcome = {
    ...outcomeOf(active, result, cancellation, uploads),
    resourcesDuration: result.resourcesDuration,
    finishedAt: result.finishedAt,
  };
  return containers?.close(outcome) ?? outcome;
}

function* awaitResult(
  { nodes }: RunState,
  { node, onReady }: ActiveTemplate,
  events: Inbox<StepEvent>,
  { onStillPending, containers }: { onStillPending: () => void; containers: ContainerNodes | undefined },
): Routine<StepResult> {
  for (;;) {
    const event = yield* events.take();
    if (event.type === 'finished') return event;
    if (event.type === 'stillPending') onStillPending();
    else if (event.type === 'podRestart') nodes.podRestarted(node);
    else if (event.type === 'containers') containers?.update(event.states);
    else if (event.type === 'selfReported') nodes.setProgress(node, event.progress);
    else if (event.type === 'stopping') nodes.setMessage(node, stoppingOn(node, event.host));
    else if (event.type === 'acting') nodes.setMessage(node, actionRecorded(progressOf(node)));
    else if (event.type === 'progress') {
      const message = inCluster(clusterOf(node), event.message);
      nodes.setMessage(node, isActionRecorded(node) ? actionRecorded(message) : message);
    } else nodes.setMessage(node, progressOf(node));
    if (event.type === 'progress') nodes.setHost(node, event.host);
    if (event.type === 'running') nodes.setRunning(node, event.host);
    if (event.type === 'running' && event.ip !== undefined) {
      nodes.setDaemonReady(node, event.ip);
      onReady?.();
    }
  }
}

function outcomeOf(
  { node, template, scope }: ActiveTemplate,
  stepResult: StepResult,
  cancellation: Cancellation | undefined,
  uploads: readonly Upload[],
): NodeOutcome {
  const { phase, result, host } = stepResult;
  const cluster = clusterOf(node);
  const message = inCluster(cluster, stepResult.message);
  if (phase === 'Skipped') return { phase, message };
  const stored = uploads.flatMap(({ record }) => (stepResult.artifacts?.includes(record.name) ? record : []));
  const artifacts = stored.length > 0 ? stored : undefined;
  // A daemon succeeds only by running until its template ends, or by being ready when the workflow is stopped.
  if (cancellation?.reason === 'TemplateEnded' || (cancellation?.reason === 'Shutdown' && node.daemoned))
    return { phase: 'Succeeded', host, outputs: artifacts && { artifacts } };
  const succeeded = phase === 'Succeeded';
  if (isDaemon(template) && succeeded)
    return {
      phase: 'Failed',
      message: 'the daemon ended by itself',
      host,
      outputs: artifacts && { artifacts },
    };
  // Argo's executor exits 64 whatever went wrong, and workflows compare `exitCode` with that.
  const executorExitCode = succeeded ? '0' : '64';
  // As in Argo, a containerSet without `main` has none when it succeeds.
  const ownExitCode =
    succeeded && !containerNamesOf(template).includes('main') ? undefined : stepResult.exitCode;
  const exitCode = kindOf(template)?.hasResult ? ownExitCode : executorExitCode;
  const outputs = {
    parameters: outputParameters(template, scope, stepResult.outputs),
    artifacts,
    exitCode,
    result,
  };
  if (succeeded || cancellation === undefined) return { phase, message, outputs, host };
  return {
    phase: 'Failed',
    message: [cancellation.message, progressOf(node) ?? inCluster(cluster, cluster && 'stopped')]
      .filter(Boolean)
      .join('; '),
    outputs,
    host,
  };
}
