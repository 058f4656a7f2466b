import { parseDuration } from '@belay/core';
import { readCount, readPause } from '../spec/settings.ts';
import type { Activation, Run } from './call.ts';
import type { Outcome } from './node-tree.ts';
import { outputParameters } from './outputs.ts';
import type { Work } from './protocol.ts';
import type { Deadline } from './region.ts';
import type { Routine } from './scheduler.ts';

export const deadlineExceeded = 'Step exceeded its deadline';

/** The earlier of a template's `timeout` and `activeDeadlineSeconds`. */
export function deadlineOf(run: Run, { node, template, scope }: Activation): Deadline {
  const { timeout, activeDeadlineSeconds: seconds } = template;
  const allowed = Math.min(
    timeout ? parseDuration(scope.fill(timeout)) : Infinity,
    (seconds ? readCount(scope.fill(seconds)) * 1000 : 0) || Infinity,
  );
  return { at: run.nodes.timeOf(node, 'startedAt') + allowed, reason: deadlineExceeded };
}

/** A halted step is cancelled and then awaited, so that no exit handler races with it. */
export function* work(run: Run, { node, template, scope, region }: Activation, step: Work): Routine<Outcome> {
  const halted = (reason: string): string => (node.message ? `${reason}; ${node.message}` : reason);
  if (region.halted !== undefined) return { phase: 'Failed', message: halted(region.halted) };

  const news = run.outbox.start(node.id, step);
  const detach = region.onHalt((reason) => run.outbox.cancel(node.id, reason));
  let event = yield* news.take();
  for (; event.type === 'progress'; event = yield* news.take()) run.nodes.say(node, event.message);
  detach();
  if (event.phase === 'Skipped') return { phase: event.phase, message: event.message };

  const succeeded = event.phase === 'Succeeded';
  // Argo's executor exits 64 whatever went wrong, and workflows compare `exitCode` with that.
  const outputs = {
    parameters: outputParameters(template, scope, event.outputs),
    exitCode: succeeded ? '0' : '64',
  };
  if (succeeded || region.halted === undefined)
    return { phase: event.phase, message: event.message, outputs };
  return { phase: 'Failed', message: halted(region.halted), outputs };
}

export function* suspend(
  run: Run,
  { node, template, scope, region }: Activation,
  duration: string,
): Routine<Outcome> {
  const end = run.nodes.timeOf(node, 'startedAt') + readPause(scope.fill(duration));
  yield* region.sleepUntil(end);
  if (region.halted !== undefined) return { phase: 'Failed', message: region.halted };
  const parameters = outputParameters(template, scope);
  return { phase: 'Succeeded', outputs: parameters && { parameters } };
}
