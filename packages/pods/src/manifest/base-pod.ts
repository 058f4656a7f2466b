import { isJsonObject, listAt, overlay, textAt, type Json, type JsonObject } from '@belay/core';
import { createdBy } from '@belay/kube';
import { argo, completedLabel, nodeIdAnnotation, ownerMetadata, type Start } from '@belay/workflow';
import type { PodOwner } from '../environment.ts';
import { locksMetadata } from './locks.ts';

/** What every step's pod starts from: its own containers and the template's pod fields, with `podSpecPatch` applied. */
export function basePod(owner: PodOwner, start: Start, containers: readonly JsonObject[]): JsonObject {
  const { pod, node, nodeName, idempotencyKey, onExit } = start;
  const main = containers.find(({ name }) => name === 'main') ?? containers[0];
  const mirrored = ({ mirrorVolumeMounts, ...container }: JsonObject): JsonObject =>
    mirrorVolumeMounts ? overlay({ volumeMounts: listAt(main, 'volumeMounts') }, container) : container;
  const unpatched = {
    ...pod.spec,
    restartPolicy: 'Never',
    initContainers: pod.initContainers.map(mirrored),
    containers: [...containers, ...pod.sidecars.map(mirrored)],
  };
  const spec = pod.patches.reduce(overlay, withVolumes(unpatched, pod.volumes));
  const { ownerReferences, labels } = ownerMetadata(owner.workflow, owner.stored);
  const locks = locksMetadata(owner.stored ? start.locks : undefined);
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: pod.name,
      ownerReferences,
      labels: {
        ...pod.labels,
        ...labels,
        ...locks.labels,
        [completedLabel]: 'false',
        [`${argo}/on-exit`]: onExit ? 'true' : undefined,
      },
      annotations: {
        'kubectl.kubernetes.io/default-container': main?.name,
        ...pod.annotations,
        ...locks.annotations,
        [nodeIdAnnotation]: node,
        [`${argo}/node-name`]: nodeName,
        [createdBy]: idempotencyKey,
      },
    },
    spec: withVolumes(spec, pod.volumes),
  };
}

/**
 * A `podSpecPatch` written for Argo often sets the resources of Argo's `init` and `wait` containers. In a pod that has
 * no such container, the patch adds one without an image, which this removes.
 */
export function dropArgoContainers(pod: JsonObject): JsonObject {
  const isKept = (container: Json): boolean =>
    textAt(container, 'image') !== undefined || !['init', 'wait'].includes(textAt(container, 'name') ?? '');
  const kept = (field: string): Json[] => [
    { $patch: 'replace' },
    ...listAt(pod, 'spec', field).filter(isKept),
  ];
  return overlay(pod, { spec: { containers: kept('containers'), initContainers: kept('initContainers') } });
}

/** A container as the user wrote it. Fields of a wrong type stay, for the API server to refuse. */
export function containerOf(pod: JsonObject, name = 'main'): JsonObject | undefined {
  return listAt(pod, 'spec', 'containers')
    .filter(isJsonObject)
    .find((container) => container.name === name);
}

/** As in Argo, a pod gets only the volumes that it mounts. */
function withVolumes(spec: JsonObject, available: readonly JsonObject[]): JsonObject {
  const containers = [...listAt(spec, 'initContainers'), ...listAt(spec, 'containers')];
  const mounts = containers.flatMap((each) => [
    ...listAt(each, 'volumeMounts'),
    ...listAt(each, 'volumeDevices'),
  ]);
  const present = new Set(listAt(spec, 'volumes').map((volume) => textAt(volume, 'name')));
  const missing = new Set(mounts.map((mount) => textAt(mount, 'name')).filter((name) => !present.has(name)));
  const added = [...missing].flatMap((name) =>
    available.filter((volume) => volume.name === name).slice(0, 1),
  );
  return { ...spec, volumes: [...listAt(spec, 'volumes'), ...added] };
}
