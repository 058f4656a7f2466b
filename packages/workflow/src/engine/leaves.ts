import { parseDuration } from '@belay/core';
import { claimVolumes, hasContainer, podRequestOf } from '../spec/pod.ts';
import { readCount, readPause } from '../spec/settings.ts';
import type { Activation, Run } from './call.ts';
import { boundaryEnded } from './daemons.ts';
import type { Outcome } from './node-tree.ts';
import { outputParameters, withDefaults } from './outputs.ts';
import type { Work } from './protocol.ts';
import type { Deadline } from './region.ts';
import type { Routine } from './scheduler.ts';

export const deadlineExceeded = 'Step exceeded its deadline';

/** The earlier of a template's `timeout` and `activeDeadlineSeconds`. A container's pod keeps the second itself. */
export function deadlineOf(run: Run, { node, template, scope }: Activation): Deadline {
  const { timeout, activeDeadlineSeconds: seconds } = template;
  const allowed = Math.min(
    timeout ? parseDuration(scope.fill(timeout)) : Infinity,
    (seconds && !hasContainer(template) ? readCount(scope.fill(seconds)) * 1000 : 0) || Infinity,
  );
  return { at: run.nodes.timeOf(node, 'startedAt') + allowed, reason: deadlineExceeded };
}

/** A halted step is cancelled and then awaited, so that no exit handler races with it. */
export function* work(run: Run, activation: Activation, step: Work): Routine<Outcome> {
  const { nodes, outbox } = run;
  const { node, template, scope, region, resumed, parent, avoid = [] } = activation;
  const halted = (why: string): string => (node.message ? `${why}; ${node.message}` : why);
  // One that an earlier engine started may have a pod to stop.
  if (region.halted !== undefined && resumed === undefined)
    return { phase: 'Failed', message: region.halted };

  const fill = (text: string): string => scope.fill(text);
  const pod = podRequestOf(template, {
    workflow: run.spec,
    parent,
    name: nodes.podName(node.name, template.name),
    fill,
    artifacts: node.inputs?.artifacts ?? [],
    claims: claimVolumes(run.metadata.name, run.spec, fill),
    avoid,
  });
  const pending = template.pendingTimeout ? parseDuration(fill(template.pendingTimeout)) : Infinity;
  const onExit = nodes.isInExitHandler(node);
  const news = outbox.start({ node: node.id, nodeName: node.name, step, pod, onExit, resumed });
  let reason: string | undefined;
  const cancel = (why: string): void => {
    if (reason === undefined) outbox.cancel(node.id, (reason = why));
  };
  const detach = region.onHalt(cancel);
  const cancelAlarm = run.scheduler.setAlarm(nodes.timeOf(node, 'startedAt') + pending, () => {
    if (node.phase === 'Pending') cancel('Step exceeded its pendingTimeout');
  });
  let event = yield* news.take();
  for (; event.type !== 'finished'; event = yield* news.take()) {
    if (event.type === 'progress') nodes.say(node, event.message);
    if (event.type !== 'running') continue;
    nodes.begin(node, event.host);
    if (event.ip === undefined) continue;
    nodes.ready(node, event.ip);
    activation.onReady?.();
  }
  detach();
  cancelAlarm();

  const { phase, message, result, host } = event;
  if (phase === 'Skipped') return { phase, message };
  if (reason === boundaryEnded) return { phase: 'Succeeded', host };
  if (template.daemon && phase === 'Succeeded')
    return { phase: 'Failed', message: 'the daemon ended by itself', host };
  const succeeded = phase === 'Succeeded';
  // Argo's executor exits 64 whatever went wrong, and workflows compare `exitCode` with that.
  const exitCode = 'container' in step || 'http' in step ? event.exitCode : succeeded ? '0' : '64';
  const outputs = { parameters: outputParameters(template, scope, event.outputs), exitCode, result };
  if (succeeded || reason === undefined) return { phase, message, outputs, host };
  return { phase: 'Failed', message: halted(reason), outputs, host };
}

/** Without a duration, it ends only when someone else marks its node finished, as `argo resume` does. */
export function* suspend(
  run: Run,
  { node, template, scope, region }: Activation,
  duration: string | undefined,
): Routine<Outcome> {
  const pause = duration ? readPause(scope.fill(duration)) : Infinity;
  const parameters = outputParameters(template, scope);
  run.nodes.promise(node, parameters && { parameters });
  yield* region.sleepUntil(run.nodes.timeOf(node, 'startedAt') + pause);
  return region.halted === undefined
    ? { phase: 'Succeeded', outputs: withDefaults(node.outputs) }
    : { phase: 'Failed', message: region.halted };
}
