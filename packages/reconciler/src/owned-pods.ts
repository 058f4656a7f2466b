import { annotationOf, asPod, type KubeObject, type Pod } from '@belay/core';
import { createdBy, type CallOptions, type KubeClient, type Target } from '@belay/kube';
import { argo, maxLabelLength, workflowLabel } from '@belay/workflow';

export type OwnedPod = { readonly target: Target; readonly pod: Pod };

/** `kubectl delete --cascade=orphan` removes the owner reference, and leaves the idempotency key. */
export function isOwnedBy(pod: KubeObject, uid: string | undefined): boolean {
  const { ownerReferences = [] } = pod.metadata;
  return (
    ownerReferences.some((owner) => owner.uid === uid) ||
    annotationOf(pod, createdBy)?.startsWith(`${uid}/`) === true
  );
}

/** The pods of the steps of the Workflow with this name and UID, which may itself be gone. */
export async function listOwnedPods(
  client: KubeClient,
  { namespace, name }: Target,
  uid: string | undefined,
  calls: CallOptions,
): Promise<OwnedPod[]> {
  // A workflow whose name is too long for a label is invalid, and so never had a pod.
  if (name.length > maxLabelLength) return [];
  const resource = await client.discovery.resolveKind('v1', 'Pod', calls);
  const { items } = await client.list(
    { resource, namespace },
    { ...calls, labelSelector: `${workflowLabel}=${name},${argo}/component!=artifact-gc` },
  );
  return items
    .filter((pod) => isOwnedBy(pod, uid))
    .map((pod) => ({ target: { resource, namespace, name: pod.metadata.name ?? '' }, pod: asPod(pod) }));
}
