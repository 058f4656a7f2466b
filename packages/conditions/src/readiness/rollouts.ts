import { asWorkload, type JsonObject, type Workload } from '@belay/core';
import { because, conditionOf, failed, pending, ready, type Readiness } from './status.ts';

type Status = NonNullable<Workload['status']>;

export function deployment(object: JsonObject): Readiness {
  const { spec: { replicas: wanted = 1, paused } = {}, status = {} } = asWorkload(object);
  const progress = conditionOf(status, 'Progressing');
  if (!paused && progress?.reason === 'ProgressDeadlineExceeded') {
    return failed(because('the Deployment exceeded its progress deadline', progress));
  }
  const old = (status.replicas ?? 0) - (status.updatedReplicas ?? 0);
  const blocker =
    unobserved(status) ??
    shortOf(status.updatedReplicas, wanted, 'replicas are updated') ??
    (old > 0 ? `${old} old ${old === 1 ? 'replica is' : 'replicas are'} still running` : undefined) ??
    surplus(status, wanted) ??
    unavailable(status, wanted);
  return conclude(status, wanted, blocker && paused ? `the rollout is paused; ${blocker}` : blocker);
}

export function replicaSet(object: JsonObject): Readiness {
  const { spec: { replicas: wanted = 1 } = {}, status = {} } = asWorkload(object);
  const blocker = unobserved(status) ?? surplus(status, wanted) ?? unavailable(status, wanted);
  return conclude(status, wanted, blocker);
}

export function statefulSet(object: JsonObject): Readiness {
  const { spec = {}, status = {} } = asWorkload(object);
  const { replicas: wanted = 1, minReadySeconds = 0, updateStrategy } = spec;
  const toUpdate = updatesOnDelete(spec) ? 0 : wanted - (updateStrategy?.rollingUpdate?.partition ?? 0);
  const updating = status.currentRevision !== status.updateRevision;
  const blocker =
    unobserved(status) ??
    shortOf(status.readyReplicas, wanted, 'replicas are ready') ??
    shortOf(status.updatedReplicas, toUpdate, 'replicas are updated') ??
    surplus(status, wanted) ??
    // Older servers count no available replicas, and without minReadySeconds every ready one is available.
    (minReadySeconds > 0 ? unavailable(status, wanted) : undefined) ??
    (updating && wanted > 0 && toUpdate === wanted ? 'the new revision is not current yet' : undefined);
  return conclude(status, wanted, blocker);
}

export function daemonSet(object: JsonObject): Readiness {
  const { spec, status = {} } = asWorkload(object);
  const wanted = status.desiredNumberScheduled ?? 0;
  const blocker =
    unobserved(status) ??
    shortOf(status.updatedNumberScheduled, updatesOnDelete(spec) ? 0 : wanted, 'pods are updated') ??
    shortOf(status.numberReady, wanted, 'pods are ready') ??
    shortOf(status.numberAvailable, wanted, 'pods are available');
  return blocker === undefined ? ready(`${wanted} of ${wanted} pods are ready`) : pending(blocker);
}

function conclude(status: Status, wanted: number, blocker: string | undefined): Readiness {
  if (blocker === undefined) return ready(`${wanted} of ${wanted} replicas are ready`);
  // A quota or an admission rule may allow the pod later, so ReplicaFailure explains the wait but does not end it.
  return pending(because(blocker, conditionOf(status, 'ReplicaFailure', 'True')));
}

/** With OnDelete the controller replaces no pod by itself, so there is no update to wait for. */
function updatesOnDelete(spec: Workload['spec']): boolean {
  return spec?.updateStrategy?.type === 'OnDelete';
}

/** Before its controller has written the status, all counters are zero, which would look like a finished rollout. */
function unobserved({ observedGeneration }: Status): string | undefined {
  return observedGeneration ? undefined : 'its controller has not seen it yet';
}

function surplus({ replicas = 0 }: Status, wanted: number): string | undefined {
  return replicas > wanted ? `scaling down from ${replicas} to ${wanted} replicas` : undefined;
}

function unavailable(status: Status, wanted: number): string | undefined {
  return (
    shortOf(status.readyReplicas, wanted, 'replicas are ready') ??
    shortOf(status.availableReplicas, wanted, 'replicas are available')
  );
}

/** The API server leaves out a counter that is zero. */
function shortOf(count: number | undefined, wanted: number, what: string): string | undefined {
  return (count ?? 0) < wanted ? `${count ?? 0} of ${wanted} ${what}` : undefined;
}
