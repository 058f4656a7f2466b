import { parseDuration } from '@belay/core';
import { hasContainer, podRequestOf } from '../spec/pod.ts';
import { readCount, readPause } from '../spec/settings.ts';
import type { Activation, Run } from './call.ts';
import type { Outcome } from './node-tree.ts';
import { outputParameters } from './outputs.ts';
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
  const { node, template, scope, region, resumed } = activation;
  const halted = (reason: string): string => (node.message ? `${reason}; ${node.message}` : reason);
  // One that an earlier engine started may have a pod to stop.
  if (region.halted !== undefined && resumed === undefined)
    return { phase: 'Failed', message: region.halted };

  const pod = podRequestOf(template, {
    workflow: run.spec,
    parent: run.templates.get(nodes.byId(node.boundaryID)?.templateName ?? ''),
    name: nodes.podName(node.name, template.name),
    fill: (text) => scope.fill(text),
  });
  const onExit = nodes.isInExitHandler(node);
  const news = outbox.start({ node: node.id, nodeName: node.name, step, pod, onExit, resumed });
  const detach = region.onHalt((reason) => outbox.cancel(node.id, reason));
  let event = yield* news.take();
  for (; event.type !== 'finished'; event = yield* news.take()) {
    if (event.type === 'progress') nodes.say(node, event.message);
    else nodes.begin(node, event.host);
  }
  detach();

  const { phase, message, result, host } = event;
  if (phase === 'Skipped') return { phase, message };
  const succeeded = phase === 'Succeeded';
  // Argo's executor exits 64 whatever went wrong, and workflows compare `exitCode` with that.
  const exitCode = 'container' in step ? event.exitCode : succeeded ? '0' : '64';
  const outputs = { parameters: outputParameters(template, scope, event.outputs), exitCode, result };
  if (succeeded || region.halted === undefined) return { phase, message, outputs, host };
  return { phase: 'Failed', message: halted(region.halted), outputs, host };
}

/** Without a duration, it ends only when someone else marks its node finished, as `argo resume` does. */
export function* suspend(
  run: Run,
  { node, template, scope, region }: Activation,
  duration: string | undefined,
): Routine<Outcome> {
  const pause = duration ? readPause(scope.fill(duration)) : Infinity;
  const parameters = outputParameters(template, scope);
  const outputs = parameters && { parameters };
  run.nodes.promise(node, outputs);
  yield* region.sleepUntil(run.nodes.timeOf(node, 'startedAt') + pause);
  return region.halted === undefined
    ? { phase: 'Succeeded', outputs }
    : { phase: 'Failed', message: region.halted };
}
