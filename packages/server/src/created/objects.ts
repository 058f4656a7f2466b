// The objects that a workflow has written, from its steps, with what has become of each.
import { setImmediate } from 'node:timers/promises';
import { annotationOf, BelayError, metadataOf, textAt, type KubeObject, type ObjectMeta } from '@belay/core';
import { releaseWithHistory } from '@belay/helm-recovery';
import { createdBy, hasStatus } from '@belay/kube';
import { findWritten, Lane, objectsWrittenBy, type WrittenObject } from '@belay/resource-step';
import { clusterOf, type StoredStep, type storedWork } from '@belay/workflow';
import * as z from 'zod/mini';
import type { RequestContext } from '../http/request-context.ts';

const text = z.optional(z.string());

export const workflowObject = z.object({
  /** Undefined for a volume claim or a disruption budget, which the workflow itself makes. */
  nodeId: text,
  /** A resource step's action, or `helm`. */
  action: text,
  kind: text,
  namespace: text,
  /** For a `generateName` whose object is not found, the prefix and `*`. */
  name: text,
  cluster: text,
  /**
   * `created`: it exists, and this workflow created it. `exists`: it exists, and may be older than the workflow.
   * `other`: the step was to create it, and the object of that name is not this workflow's.
   */
  state: z.enum(['created', 'exists', 'other', 'deleting', 'absent', 'unknown']),
  /** Why its state is unknown. */
  problem: text,
});
export type WorkflowObject = z.output<typeof workflowObject>;

/** What a workflow's status says of an object. With `written`, its state can be looked up. */
export interface Candidate {
  readonly known: Omit<WorkflowObject, 'state'>;
  readonly written?: WrittenObject;
  readonly idempotencyKeys?: readonly string[];
  /** When its step began. */
  readonly startedAt?: string | undefined;
}

export async function* candidatesIn({
  owned,
  steps,
}: ReturnType<typeof storedWork>): AsyncGenerator<Candidate> {
  for (const manifest of owned) {
    const type = { apiVersion: textAt(manifest, 'apiVersion') ?? '', kind: textAt(manifest, 'kind') ?? '' };
    const { name = '' } = metadataOf(manifest);
    yield { known: { kind: type.kind, name }, written: { type, name } };
  }
  const lane = new Lane();
  for (const step of steps) {
    yield* await candidatesOf(step, lane);
    // Each step's manifest is parsed, and the controller has other work too.
    await setImmediate();
  }
}

async function candidatesOf({ node, step, idempotencyKeys }: StoredStep, lane: Lane): Promise<Candidate[]> {
  const ofStep = { nodeId: node.id, cluster: clusterOf(node) };
  const unknown = (problem: string): Candidate[] => [{ known: { ...ofStep, problem } }];
  if (step instanceof BelayError) return unknown(`its template cannot be filled in: ${step.reason}`);
  if (step.kind === 'helm') {
    const [name, namespace] = ['name', 'namespace'].map((field) => textAt(step.settings, field));
    return [{ known: { ...ofStep, action: 'helm', kind: 'Helm release', name, namespace } }];
  }
  if (step.kind !== 'resource' || step.action === 'get' || step.action === 'delete') return [];
  if (step.manifestFrom) return unknown('its manifest is in an artifact');
  try {
    return (await objectsWrittenBy(step, lane)).map((written) => {
      const { type, name, namespace, position, context } = written;
      const known = {
        ...ofStep,
        cluster: ofStep.cluster ?? context,
        action: step.action,
        kind: typeof type === 'string' ? type : type.kind,
        name: position === undefined ? name : `${name}*`,
        namespace,
      };
      return { known, written, idempotencyKeys, startedAt: node.startedAt };
    });
  } catch (error) {
    return unknown(`its manifest cannot be read: ${BelayError.from(error).reason}`);
  }
}

/** Reads the object with the caller's rights, and gives nothing of it but its name and state. */
export async function lookUp(
  context: RequestContext,
  { uid = '', creationTimestamp: workflowCreatedAt }: ObjectMeta,
  candidate: Candidate,
): Promise<WorkflowObject> {
  const { client, signal } = context;
  const { written, idempotencyKeys = [] } = candidate;
  let { known } = candidate;
  // Only an executor pod connects there, and an object of the same name here is another object.
  if (known.cluster !== undefined)
    return { problem: 'this server does not connect to other clusters', ...known, state: 'unknown' };
  try {
    if (known.action === 'helm') {
      known = { ...known, namespace: known.namespace ?? context.namespace };
      return { ...known, state: (await hasRelease(context, known)) ? 'exists' : 'absent' };
    }
    if (written === undefined) return { ...known, state: 'unknown' };
    const { type, name, position } = written;
    const lookup = { signal, retryMissesFor: 0 };
    const resource = await (typeof type === 'string'
      ? client.discovery.resolveType(type, lookup)
      : client.discovery.resolveKind(type.apiVersion, type.kind, lookup));
    const namespace = resource.namespaced ? (written.namespace ?? context.namespace) : undefined;
    known = { ...known, kind: resource.kind, namespace };
    const object = await findWritten(
      client,
      { resource, namespace, name },
      { position, idempotencyKeys },
      { signal },
    );
    // A retry from the archive and a memoized resubmit keep steps that ran under another workflow's UID.
    const isInherited = Date.parse(candidate.startedAt ?? '') < Date.parse(workflowCreatedAt ?? '');
    if (object === undefined && isInherited && position !== undefined)
      return {
        ...known,
        state: 'unknown',
        problem: 'its name was generated by the workflow that this one continues',
      };
    if (object === undefined) return { ...known, state: 'absent' };
    const state = stateOf(object, uid, isInherited ? 'apply' : known.action);
    return { ...known, name: object.metadata.name, state };
  } catch (error) {
    signal.throwIfAborted();
    if (hasStatus(error, 401)) throw error;
    const problem = hasStatus(error, 403) ? 'you may not read it' : BelayError.from(error).reason;
    return { ...known, state: 'unknown', problem };
  }
}

export function stateOf(
  object: KubeObject,
  workflowUid: string,
  action: string | undefined,
): WorkflowObject['state'] {
  const { deletionTimestamp, ownerReferences = [] } = object.metadata;
  const isOwn =
    annotationOf(object, createdBy)?.startsWith(`${workflowUid}/`) ||
    (action === undefined && ownerReferences.some(({ uid }) => uid === workflowUid));
  if (!isOwn && (action ?? 'create') === 'create') return 'other';
  if (deletionTimestamp) return 'deleting';
  return isOwn ? 'created' : 'exists';
}

async function hasRelease(
  { caller, signal }: RequestContext,
  { namespace = '', name = '' }: Candidate['known'],
): Promise<boolean> {
  return (await releaseWithHistory(caller.helm, { namespace, name }, { signal })).state !== 'absent';
}
