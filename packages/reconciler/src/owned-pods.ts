import { asPod, type Pod } from '@belay/core';
import type { CallOptions, KubeClient, Target } from '@belay/kube';
import { maxLabelLength, workflowLabel } from '@belay/workflow';

export type OwnedPod = { readonly target: Target; readonly pod: Pod };

/** The pods of the Workflow with this name and UID, which may itself be gone. */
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
    { ...calls, labelSelector: `${workflowLabel}=${name}` },
  );
  return items
    .filter(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid))
    .map((pod) => ({ target: { resource, namespace, name: pod.metadata.name ?? '' }, pod: asPod(pod) }));
}
