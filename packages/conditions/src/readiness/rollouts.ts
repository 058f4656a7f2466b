import { numberAt, textAt, valueAt, type JsonObject } from '@belay/core';
import { because, conditionOf, count, failed, pending, ready, type Readiness } from './status.ts';

export function deployment(object: JsonObject): Readiness {
  const progress = conditionOf(object, 'Progressing');
  const paused = valueAt(object, 'spec', 'paused') === true;
  if (!paused && textAt(progress, 'reason') === 'ProgressDeadlineExceeded') {
    return failed(because('the Deployment exceeded its progress deadline', progress));
  }
  const wanted = replicasOf(object);
  const old = count(object, 'replicas') - count(object, 'updatedReplicas');
  const obstacle =
    unobserved(object) ??
    shortOf(count(object, 'updatedReplicas'), wanted, 'replicas are updated') ??
    (old > 0 ? `${old} old ${old === 1 ? 'replica is' : 'replicas are'} still running` : undefined) ??
    surplus(object) ??
    unavailable(object);
  return conclude(object, obstacle !== undefined && paused ? `the rollout is paused; ${obstacle}` : obstacle);
}

export function replicaSet(object: JsonObject): Readiness {
  return conclude(object, unobserved(object) ?? surplus(object) ?? unavailable(object));
}

export function statefulSet(object: JsonObject): Readiness {
  const wanted = replicasOf(object);
  const partition = numberAt(object, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
  const toUpdate = updatesOnDelete(object) ? 0 : wanted - partition;
  const revising = textAt(object, 'status', 'currentRevision') !== textAt(object, 'status', 'updateRevision');
  // Older servers count no available replicas, and without minReadySeconds every ready one is available.
  const settles = (numberAt(object, 'spec', 'minReadySeconds') ?? 0) > 0;
  return conclude(
    object,
    unobserved(object) ??
      shortOf(count(object, 'readyReplicas'), wanted, 'replicas are ready') ??
      shortOf(count(object, 'updatedReplicas'), toUpdate, 'replicas are updated') ??
      surplus(object) ??
      (settles ? unavailable(object) : undefined) ??
      (revising && wanted > 0 && toUpdate === wanted ? 'the new revision is not current yet' : undefined),
  );
}

export function daemonSet(object: JsonObject): Readiness {
  const wanted = count(object, 'desiredNumberScheduled');
  const obstacle =
    unobserved(object) ??
    shortOf(
      count(object, 'updatedNumberScheduled'),
      updatesOnDelete(object) ? 0 : wanted,
      'pods are updated',
    ) ??
    shortOf(count(object, 'numberReady'), wanted, 'pods are ready') ??
    shortOf(count(object, 'numberAvailable'), wanted, 'pods are available');
  return obstacle === undefined ? ready(`${wanted} of ${wanted} pods are ready`) : pending(obstacle);
}

function conclude(object: JsonObject, obstacle: string | undefined): Readiness {
  const wanted = replicasOf(object);
  if (obstacle === undefined) return ready(`${wanted} of ${wanted} replicas are ready`);
  // A quota or an admission rule may relent, so a refused pod is an explanation and not a failure.
  return pending(because(obstacle, conditionOf(object, 'ReplicaFailure', 'True')));
}

function replicasOf(object: JsonObject): number {
  return numberAt(object, 'spec', 'replicas') ?? 1;
}

/** Such a controller replaces no pod by itself, so there is no update to wait for. */
function updatesOnDelete(object: JsonObject): boolean {
  return textAt(object, 'spec', 'updateStrategy', 'type') === 'OnDelete';
}

/** The zeros of a fresh status would pass for a finished rollout of nothing. */
function unobserved(object: JsonObject): string | undefined {
  return count(object, 'observedGeneration') === 0 ? 'its controller has not seen it yet' : undefined;
}

function surplus(object: JsonObject): string | undefined {
  const [present, wanted] = [count(object, 'replicas'), replicasOf(object)];
  return present > wanted ? `scaling down from ${present} to ${wanted} replicas` : undefined;
}

function unavailable(object: JsonObject): string | undefined {
  return (
    shortOf(count(object, 'readyReplicas'), replicasOf(object), 'replicas are ready') ??
    shortOf(count(object, 'availableReplicas'), replicasOf(object), 'replicas are available')
  );
}

function shortOf(have: number, wanted: number, what: string): string | undefined {
  return have < wanted ? `${have} of ${wanted} ${what}` : undefined;
}
