// Digests taken before a phase show which objects its upgrades have changed, also after an interruption. Pure.
import { createHash } from 'node:crypto';
import { goJson, objectAt, type JsonObject } from '@belay/core';
import { isSecretOrConfigMap, objectId, rollsAutomatically, workloadNameOf } from '../cluster/objects.ts';
import type { PlanSnapshot } from '../inventory/snapshot.ts';
import type { WorkloadName } from '../schema/notation.ts';

/** By `objectId`. */
export type Digests = Readonly<Record<string, string>>;

/** The digests of these components' Secrets, ConfigMaps and workloads. */
export function digestsOf(components: readonly string[], snapshot: PlanSnapshot): Digests {
  return Object.fromEntries(
    components.flatMap((component) =>
      snapshot
        .objectsOf(component)
        .filter((object) => isSecretOrConfigMap(object) || workloadNameOf(object))
        .map((object) => [objectId(object, snapshot.release(component).namespace), digestOf(object)]),
    ),
  );
}

export function changedObjects(component: string, snapshot: PlanSnapshot, before: Digests): JsonObject[] {
  const { namespace } = snapshot.release(component);
  return snapshot
    .objectsOf(component)
    .filter((object) => before[objectId(object, namespace)] !== digestOf(object));
}

/** The workloads whose pods a component's upgrade has begun to replace. */
export function rolledWorkloads(component: string, snapshot: PlanSnapshot, before: Digests): WorkloadName[] {
  return changedObjects(component, snapshot, before)
    .filter(rollsAutomatically)
    .flatMap((object) => workloadNameOf(object, snapshot.release(component).namespace) ?? []);
}

/** Covers only what reaches a pod: the data of a Secret or a ConfigMap, or the template of a workload. */
function digestOf(object: JsonObject): string {
  const parts = [object.data, object.stringData, object.binaryData, objectAt(object, 'spec', 'template')];
  return createHash('sha256')
    .update(goJson(parts.map((part) => part ?? null)))
    .digest('hex');
}
