// Creates and deletes a workflow's volume claims and its disruption budget.
import {
  BelayError,
  metadataOf,
  overlay,
  sleep,
  textAt,
  type JsonObject,
  type KubeObject,
  type ObjectMeta,
} from '@belay/core';
import {
  createdBy,
  describeTarget,
  hasStatus,
  type CallOptions,
  type KubeClient,
  type Target,
} from '@belay/kube';
import { ownerMetadata, type Workflow } from '@belay/workflow';
import type { RequestContext } from '../loop/runtime.ts';

export interface Owner {
  readonly client: KubeClient;
  readonly workflow: Workflow;
  /** Whether the Workflow is an object in the cluster, and so can be named in owner references. */
  readonly stored: boolean;
}

type Deleter = Pick<Owner, 'client'> & {
  readonly workflow: { readonly metadata: Pick<ObjectMeta, 'namespace' | 'uid'> };
};

const retryPause = 2000;
const protection = 'kubernetes.io/pvc-protection';

/** Adopts the object if an earlier try made it. Waits while the quota is full, or an object of its name is being deleted. */
export function createOwned(owner: Owner, manifest: JsonObject, context: RequestContext): Promise<void> {
  const { namespace } = owner.workflow.metadata;
  return owner.client.quotas.run(() => createOrAdopt(owner, manifest, context), { ...context, namespace });
}

async function createOrAdopt(
  owner: Owner,
  manifest: JsonObject,
  { signal, onWaiting }: RequestContext,
): Promise<void> {
  const { client, workflow, stored } = owner;
  const calls = { signal, retryForever: true };
  const target = await targetOf(owner, manifest, calls);
  const annotations = { [createdBy]: workflow.metadata.uid };
  const body = overlay(manifest, {
    metadata: { ...ownerMetadata(workflow, stored), namespace: null, annotations },
  });
  for (;;) {
    try {
      await client.create(target, body, calls);
      return;
    } catch (error) {
      if (!hasStatus(error, 403, 409)) throw error;
      const existing = await client.find(target, calls);
      if (existing?.metadata.deletionTimestamp)
        onWaiting(`waiting for an earlier ${describeTarget(target)} to go`);
      else if (existing && isOwnedBy(owner, existing)) return;
      else if (existing)
        throw new BelayError('ApiRefused', "it exists, and is not this workflow's", {
          object: describeTarget(target),
          remedy: 'Delete it, or give the workflow another name.',
        });
      else if (error.status === 403) throw error;
      await sleep(retryPause, signal);
    }
  }
}

/** Leaves an object that this workflow did not create. */
export async function deleteOwned(owner: Deleter, manifest: JsonObject, calls: CallOptions): Promise<void> {
  const { client } = owner;
  const target = await targetOf(owner, manifest, calls);
  const existing = await client.find(target, calls);
  if (existing === undefined || !isOwnedBy(owner, existing)) return;
  const remaining = await client.delete(target, { preconditions: { uid: existing.metadata.uid } }, calls);

  // The workflow's finished pods stay for their logs, and this finalizer would keep a claim for as long as they do.
  const index = metadataOf(remaining).finalizers?.indexOf(protection) ?? -1;
  if (index === -1) return;
  const path = `/metadata/finalizers/${index}`;
  const patch = [
    { op: 'test', path, value: protection },
    { op: 'remove', path },
  ];
  await client.patch(target, 'json', patch, calls).catch((error: unknown) => {
    if (!hasStatus(error, 404, 422)) throw error;
  });
}

function isOwnedBy({ workflow }: Deleter, { metadata }: KubeObject): boolean {
  return metadata.annotations?.[createdBy] === workflow.metadata.uid;
}

async function targetOf(
  { client, workflow }: Deleter,
  manifest: JsonObject,
  calls: CallOptions,
): Promise<Target> {
  const [apiVersion = '', kind = ''] = [textAt(manifest, 'apiVersion'), textAt(manifest, 'kind')];
  const resource = await client.discovery.resolveKind(apiVersion, kind, calls);
  return { resource, namespace: workflow.metadata.namespace, name: metadataOf(manifest).name ?? '' };
}
