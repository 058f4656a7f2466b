// Objects that exist for one workflow's sake: its volume claims and its disruption budget.
import { BelayError, listAt, overlay, sleep, textAt, type JsonObject } from '@belay/core';
import {
  createdBy,
  describeTarget,
  hasStatus,
  uidOf,
  type CallOptions,
  type KubeClient,
  type Target,
} from '@belay/kube';
import { marksFor } from './pods/manifest.ts';
import type { PodHost } from './pods/settings.ts';

type Owner = Pick<PodHost, 'client' | 'workflow' | 'stored'>;

const quotaPause = 2000;
const protection = 'kubernetes.io/pvc-protection';

export async function createBelonging(
  owner: Owner,
  manifest: JsonObject,
  calls: CallOptions,
  onProgress: (message: string) => void,
): Promise<void> {
  const { client, workflow } = owner;
  const target = await targetOf(owner, manifest, calls);
  const body = overlay(manifest, {
    metadata: { ...marksFor(owner), namespace: null, annotations: { [createdBy]: workflow.metadata.uid } },
  });
  for (;;) {
    try {
      await client.create(target, body, calls);
      return;
    } catch (error) {
      if (!hasStatus(error, 403, 409)) throw error;
      const existing = await client.find(target, calls);
      if (existing && textAt(existing, 'metadata', 'deletionTimestamp'))
        onProgress(`waiting for an earlier ${describeTarget(target)} to go`);
      else if (existing && isOwn(owner, existing)) return;
      else if (existing)
        throw new BelayError('ApiRefused', "it exists, and is not this workflow's", {
          object: describeTarget(target),
          remedy: 'Delete it, or give the workflow another name.',
        });
      else if (/exceeded quota/.test(error.reason)) onProgress(`waiting for quota: ${error.reason}`);
      else if (error.status === 403) throw error;
      await sleep(quotaPause, calls.signal);
    }
  }
}

export async function removeBelonging(owner: Owner, manifest: JsonObject, calls: CallOptions): Promise<void> {
  const { client } = owner;
  const target = await targetOf(owner, manifest, calls);
  const existing = await client.find(target, calls);
  if (existing === undefined || !isOwn(owner, existing)) return;
  const left = await client.delete(target, { preconditions: { uid: uidOf(existing) } }, calls);
  await unprotect(client, target, left, calls);
}

/** The workflow's finished pods stay for their logs, and would keep a claim from going. */
async function unprotect(
  client: KubeClient,
  target: Target,
  claim: JsonObject | undefined,
  calls: CallOptions,
): Promise<void> {
  const index = listAt(claim, 'metadata', 'finalizers').indexOf(protection);
  if (index === -1) return;
  const path = `/metadata/finalizers/${index}`;
  await client
    .patch(
      target,
      'json',
      [
        { op: 'test', path, value: protection },
        { op: 'remove', path },
      ],
      calls,
    )
    .catch((error: unknown) => {
      if (!hasStatus(error, 404, 422)) throw error;
    });
}

function isOwn({ workflow }: Owner, object: JsonObject): boolean {
  return textAt(object, 'metadata', 'annotations', createdBy) === workflow.metadata.uid;
}

async function targetOf(
  { client, workflow }: Owner,
  manifest: JsonObject,
  calls: CallOptions,
): Promise<Target> {
  const resource = await client.discovery.resolveKind(
    textAt(manifest, 'apiVersion') ?? '',
    textAt(manifest, 'kind') ?? '',
    calls,
  );
  return {
    resource,
    namespace: workflow.metadata.namespace,
    name: textAt(manifest, 'metadata', 'name') ?? '',
  };
}
