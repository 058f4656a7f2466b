import { asPod, asWorkload, type ContainerStatus, type JsonObject } from '@belay/core';
import { shorten } from '../display.ts';
import { because, conditionOf, failed, pending, phaseOf, ready, type Readiness } from './status.ts';

export function job(object: JsonObject): Readiness {
  const { spec, status = {} } = asWorkload(object);
  // FailureTarget comes first, while the pods are still being stopped, and is never taken back.
  const failure = conditionOf(status, 'Failed', 'True') ?? conditionOf(status, 'FailureTarget', 'True');
  if (failure !== undefined) return failed(because('the Job failed', failure));
  if (conditionOf(status, 'Complete', 'True') !== undefined) return ready('the Job is complete');
  if (spec?.suspend) return pending('the Job is suspended');
  const pods = (['active', 'succeeded', 'failed'] as const).map((field) => `${status[field] ?? 0} ${field}`);
  return pending(`the Job is not complete: ${pods.join(', ')}`);
}

export function pod(object: JsonObject): Readiness {
  const { status = {} } = asPod(object);
  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  const phase = phaseOf(status);
  if (phase === 'Succeeded') return ready('the Pod succeeded');
  if (phase === 'Failed') {
    const [exit] = containers.flatMap((container) => badExit(container) ?? []);
    return failed(because(`the Pod failed${exit === undefined ? '' : `: ${exit}`}`, status));
  }
  if (conditionOf(status, 'Ready', 'True') !== undefined) return ready('the Pod is ready');

  const unscheduled = conditionOf(status, 'PodScheduled', 'False');
  if (unscheduled !== undefined) return pending(because('the Pod is not scheduled', unscheduled));
  const waiting = containers.find(({ state }) => state?.waiting !== undefined);
  if (waiting !== undefined) return pending(because(`${nameOf(waiting)} is waiting`, waiting.state?.waiting));
  return pending(because(`the Pod is not ready (phase ${phase})`, conditionOf(status, 'Ready')));
}

function badExit(container: ContainerStatus): string | undefined {
  const end = container.state?.terminated;
  return end?.exitCode ? because(`${nameOf(container)} exited with ${end.exitCode}`, end) : undefined;
}

function nameOf({ name = '?' }: ContainerStatus): string {
  return `container ${shorten(name)}`;
}
