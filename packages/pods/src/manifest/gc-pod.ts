import { BelayError, overlay, textAt, type JsonObject } from '@belay/core';
import { argo, ownerMetadata, readPodSpecPatch, type Artifact } from '@belay/workflow';
import type { PodOwner } from '../environment.ts';
import { containerOf } from './base-pod.ts';
import { executorContainer, runAsNonRoot } from './executor-container.ts';
import { taskFields } from './executor-input.ts';
import { storeAccess } from './store-access.ts';

/** What a pod of the workflow's needs in order to be admitted and to reach a store. */
const inherited = [
  'hostAliases',
  'dnsPolicy',
  'dnsConfig',
  'hostNetwork',
  'imagePullSecrets',
  'nodeSelector',
  'tolerations',
  'securityContext',
];

/** A pod that has not deleted its artifacts by then is given up, and another is tried later. */
const deadlineSeconds = 3600;

/** The pod that deletes artifacts which share one `artifactGC`. `spec` is the workflow's, and may be invalid. */
export function artifactGCPod(
  owner: PodOwner,
  name: string,
  spec: JsonObject,
  artifacts: readonly Artifact[],
): JsonObject {
  const settings = owner.settings();
  if (!settings.executor.image)
    throw new BelayError('InvalidWorkflow', 'no executor image is set', {
      remedy: 'Start the controller with --executor-image.',
    });
  const { serviceAccountName, podMetadata } = artifacts[0]?.artifactGC ?? {};
  const access = storeAccess(owner, 'main', artifacts);
  const task = taskFields('delete', {
    format: 1,
    owner: owner.workflow.metadata.uid ?? '',
    artifacts: [...artifacts],
  });
  const main = executorContainer(settings, overlay({ name: 'main', ...task }, access.fields));
  const own = {
    ...Object.fromEntries(inherited.map((field) => [field, spec[field]])),
    serviceAccountName: serviceAccountName || textAt(spec, 'serviceAccountName'),
    restartPolicy: 'Never',
    activeDeadlineSeconds: deadlineSeconds,
    containers: [main],
    volumes: access.volumes,
  };
  const { ownerReferences, labels } = ownerMetadata(owner.workflow, true);
  const pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name,
      ownerReferences,
      labels: { ...podMetadata?.labels, ...labels, [`${argo}/component`]: 'artifact-gc' },
      annotations: podMetadata?.annotations,
    },
    spec: overlay(own, readPodSpecPatch(textAt(spec, 'artifactGC', 'podSpecPatch') ?? '')),
  };
  return overlay(pod, { spec: { containers: [runAsNonRoot(pod, containerOf(pod) ?? main)] } });
}
