import { listAt, numberAt, textAt, valueAt, type Json, type JsonObject } from '@belay/core';
import { brief } from '../seen.ts';
import { because, conditionOf, count, failed, pending, phaseOf, ready, type Readiness } from './status.ts';

export function job(object: JsonObject): Readiness {
  // FailureTarget comes first, while the pods are still being stopped, and is never taken back.
  const failure = conditionOf(object, 'Failed', 'True') ?? conditionOf(object, 'FailureTarget', 'True');
  if (failure !== undefined) return failed(because('the Job failed', failure));
  if (conditionOf(object, 'Complete', 'True') !== undefined) return ready('the Job is complete');
  if (valueAt(object, 'spec', 'suspend') === true) return pending('the Job is suspended');
  const pods = ['active', 'succeeded', 'failed'].map((field) => `${count(object, field)} ${field}`);
  return pending(`the Job is not complete: ${pods.join(', ')}`);
}

export function pod(object: JsonObject): Readiness {
  const phase = phaseOf(object);
  if (phase === 'Succeeded') return ready('the Pod succeeded');
  if (phase === 'Failed') {
    const [exit] = containersOf(object).flatMap((container) => badExit(container) ?? []);
    return failed(
      because(`the Pod failed${exit === undefined ? '' : `: ${exit}`}`, valueAt(object, 'status')),
    );
  }
  if (conditionOf(object, 'Ready', 'True') !== undefined) return ready('the Pod is ready');

  const unscheduled = conditionOf(object, 'PodScheduled', 'False');
  if (unscheduled !== undefined) return pending(because('the Pod is not scheduled', unscheduled));
  const [waiting] = containersOf(object).flatMap((container) => wait(container) ?? []);
  return pending(waiting ?? because(`the Pod is not ready (phase ${phase})`, conditionOf(object, 'Ready')));
}

function containersOf(object: JsonObject): Json[] {
  return ['initContainerStatuses', 'containerStatuses'].flatMap((field) => listAt(object, 'status', field));
}

function badExit(container: Json): string | undefined {
  const end = valueAt(container, 'state', 'terminated');
  const code = numberAt(end, 'exitCode') ?? 0;
  return code === 0 ? undefined : because(`${nameOf(container)} exited with ${code}`, end);
}

function wait(container: Json): string | undefined {
  const waiting = valueAt(container, 'state', 'waiting');
  return waiting === undefined ? undefined : because(`${nameOf(container)} is waiting`, waiting);
}

function nameOf(container: Json): string {
  return `container ${brief(textAt(container, 'name') ?? '?')}`;
}
