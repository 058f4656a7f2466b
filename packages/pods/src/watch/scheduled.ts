import { hasStatus } from '@belay/kube';
import type { PodEnvironment } from '../environment.ts';
import type { StepPod } from './step-pod.ts';

/** When each pod of a namespace was last scheduled, by name. The steps that a run resumes share one list. */
const listed = new WeakMap<PodEnvironment, Promise<ReadonlyMap<string, number>>>();

/**
 * Whether a node was given this step's pod under an earlier controller. Such a pod may have run, even if it is gone. The
 * scheduler's Event says so if that controller could not store it.
 */
export async function wasScheduled(pod: StepPod): Promise<boolean> {
  const { environment, client, start, target } = pod;
  if (start.earlier === undefined) return false;
  if (start.earlier.wasScheduled) return true;
  const times = listed.get(environment) ?? schedulingTimes(pod);
  listed.set(environment, times);
  times.catch(() => listed.delete(environment));
  // `argo retry` gives the name of an earlier pod to a new one.
  const since = start.earlier.startedAt + Math.round((client.serverTime() - Date.now()) / 1000) * 1000 - 1000;
  return ((await times).get(target.name) ?? -Infinity) >= since;
}

async function schedulingTimes({ client, target, context }: StepPod): Promise<Map<string, number>> {
  const calls = { signal: context.detached, retryForever: true };
  const resource = await client.discovery.resolveKind('v1', 'Event', calls);
  const options = { ...calls, fieldSelector: 'reason=Scheduled', metadataOnly: true };
  const { items } = await client
    .list({ resource, namespace: target.namespace }, options)
    .catch((error: unknown) => {
      // Argo's Role does not allow this.
      if (hasStatus(error, 403)) return { items: [] };
      throw error;
    });
  // An Event is named after its object and its time, so a later one is listed later.
  return new Map(
    items.map(({ metadata: { name = '', creationTimestamp } }) => [
      name.replace(/\.[\da-f]+$/, ''),
      Date.parse(creationTimestamp ?? ''),
    ]),
  );
}
