import { isJsonObject, listAt, overlay, textAt, valueAt, type Json, type JsonObject } from '@belay/core';
import { createdBy } from '@belay/kube';
import { argo, completedLabel, nodeIdAnnotation, ownerMetadata, type Start } from '@belay/workflow';
import type { PodHost, PodSettings } from './settings.ts';

type Owner = Pick<PodHost, 'workflow' | 'stored'>;

/** The pod of a step, around its `main` container, with `podSpecPatch` applied. Pure. */
export function podFor(owner: Owner, start: Start, main: JsonObject): JsonObject {
  const { pod, node, nodeName, idempotencyKey, onExit } = start;
  const mirrored = ({ mirrorVolumeMounts, ...container }: JsonObject): JsonObject =>
    mirrorVolumeMounts ? overlay({ volumeMounts: listAt(main, 'volumeMounts') }, container) : container;
  const plain = {
    ...pod.spec,
    restartPolicy: 'Never',
    initContainers: pod.initContainers.map(mirrored),
    containers: [{ ...main, name: 'main' }, ...pod.sidecars.map(mirrored)],
  };
  const spec = pod.patches.reduce(overlay, withVolumes(plain, pod.volumes));
  const owned = ownerMetadata(owner.workflow, owner.stored);
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: pod.name,
      ownerReferences: owned.ownerReferences,
      labels: {
        ...pod.labels,
        ...owned.labels,
        [completedLabel]: 'false',
        [`${argo}/on-exit`]: onExit ? 'true' : undefined,
      },
      annotations: {
        'kubectl.kubernetes.io/default-container': 'main',
        ...pod.annotations,
        [nodeIdAnnotation]: node,
        [`${argo}/node-name`]: nodeName,
        [createdBy]: idempotencyKey,
      },
    },
    spec: withVolumes(spec, pod.volumes),
  };
}

/**
 * Patches written for Argo often size its `init` and `wait` containers. Where the pod has no such container,
 * the patch would leave one without an image.
 */
export function withoutStrays(pod: JsonObject): JsonObject {
  const isReal = (container: Json): boolean =>
    textAt(container, 'image') !== undefined || !['init', 'wait'].includes(textAt(container, 'name') ?? '');
  const real = (field: string): Json[] => [
    { $patch: 'replace' },
    ...listAt(pod, 'spec', field).filter(isReal),
  ];
  return overlay(pod, { spec: { containers: real('containers'), initContainers: real('initContainers') } });
}

export function mainOf(pod: JsonObject): JsonObject | undefined {
  return listAt(pod, 'spec', 'containers')
    .filter(isJsonObject)
    .find((container) => textAt(container, 'name') === 'main');
}

/** For a container that runs the executor itself. */
export const executorResources = { requests: { cpu: '50m', memory: '64Mi' } };

/** A container of the executor image. With `nonRootIn`, it is fit for the `restricted` Pod Security level. */
export function executorContainer({ executor }: PodSettings, fields: JsonObject): JsonObject {
  const securityContext = {
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    capabilities: { drop: ['ALL'] },
    seccompProfile: { type: 'RuntimeDefault' },
  };
  // Merged with ours, a request could exceed its limit.
  const resources = executor.resources ?? fields.resources;
  return overlay({ securityContext, ...fields, resources }, { ...executor });
}

/** The kubelet never starts a container that must be non-root and is told to run as root. */
export function nonRootIn(pod: JsonObject, container: JsonObject): JsonObject {
  const user =
    valueAt(container, 'securityContext', 'runAsUser') ??
    valueAt(pod, 'spec', 'securityContext', 'runAsUser');
  return user === 0 ? container : overlay({ securityContext: { runAsNonRoot: true } }, container);
}

/** As in Argo, a pod gets only the volumes that it mounts. */
function withVolumes(spec: JsonObject, available: readonly JsonObject[]): JsonObject {
  const containers = [...listAt(spec, 'initContainers'), ...listAt(spec, 'containers')];
  const mounts = containers.flatMap((container) => [
    ...listAt(container, 'volumeMounts'),
    ...listAt(container, 'volumeDevices'),
  ]);
  const has = new Set(listAt(spec, 'volumes').map((volume) => textAt(volume, 'name')));
  const wanted = new Set(mounts.map((mount) => textAt(mount, 'name')).filter((name) => !has.has(name)));
  const added = [...wanted].flatMap((name) => available.filter((volume) => volume.name === name).slice(0, 1));
  return { ...spec, volumes: [...listAt(spec, 'volumes'), ...added] };
}
