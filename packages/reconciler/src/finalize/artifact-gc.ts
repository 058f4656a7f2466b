// `artifactGC`. The controller may not read a repository's Secret, so pods do the deleting, one at a time.
import { createHash } from 'node:crypto';
import {
  asPod,
  BelayError,
  listAt,
  objectAt,
  sameJson,
  stringifyJson,
  textAt,
  type JsonObject,
  type Pod,
} from '@belay/core';
import { hasStatus, type Target } from '@belay/kube';
import { artifactGCPod, deletePod, fitResources, judgePod } from '@belay/pods';
import { artifactGCFinalizer, compressNodes, garbageIn, withDeleted, type Garbage } from '@belay/workflow';
import { isOwnedBy } from '../owned-pods.ts';
import { Superseded } from '../workflow-client.ts';
import { wholeSpecOf } from './retention.ts';
import type { FinishedWorkflow, Stage } from './stage.ts';

/** A time that never comes. It keeps the Workflow in the watch, which then reports its deletion. */
const atDeletion = 9_999_999_999_000;
const pollInterval = 1000;
/** A pod that has failed stays this long, for its log, before another is tried. */
const retryDelay = 300_000;
const artifactsPerPod = 500;
const errorCondition = 'ArtifactGCError';

export const artifactGC: Stage = {
  firstDueAt: ({ retention }) => (retention.hasArtifactGC ? Date.now() : Infinity),
  async run(workflow, now) {
    const { object, retention, status } = workflow;
    if (!retention.hasArtifactGC) return Infinity;
    const garbage = garbageIn(status, retention.artifactGC);
    if (garbage.length === 0) return write(workflow, { isOver: true });
    const due = garbage.filter(
      ({ strategy }) =>
        strategy === 'OnWorkflowCompletion' || object.metadata.deletionTimestamp !== undefined,
    );
    const batch = due
      .filter(({ artifact }) => sameJson(artifact.artifactGC, due[0]?.artifact.artifactGC))
      .slice(0, artifactsPerPod);
    return batch.length === 0 ? atDeletion : deleteBatch(workflow, batch, now);
  },
};

async function deleteBatch(
  workflow: FinishedWorkflow,
  batch: readonly Garbage[],
  now: number,
): Promise<number> {
  const { client, object, calls } = workflow;
  const { name, namespace, uid } = object.metadata;
  const hash = createHash('sha256')
    .update(
      stringifyJson([
        uid ?? '',
        workflow.status.finishedAt ?? '',
        ...batch.map(({ node, artifact }) => [node, artifact.name]),
      ]),
    )
    .digest('hex');
  const target = {
    resource: await client.discovery.resolveKind('v1', 'Pod', calls),
    namespace,
    name: `${name}-artgc-${hash.slice(0, 10)}`,
  };
  const found = await client.find(target, calls);
  let pod: Pod;
  try {
    if (found && !isOwnedBy(found, uid))
      throw new BelayError('ApiRefused', `another pod has the name ${target.name}`, { remedy: 'Delete it.' });
    pod = found ? asPod(found) : await createPod(workflow, target, batch);
  } catch (error) {
    if (
      !(error instanceof BelayError) ||
      !['ApiRefused', 'InvalidWorkflow', 'InvalidYaml'].includes(error.code)
    )
      throw error;
    // No pod will ever be allowed there again, and the finalizer would keep the namespace for ever.
    await reportFailure(workflow, error.message, error.reason.includes('because it is being terminated'));
    throw error;
  }
  const verdict = judgePod(pod);
  // A pod that cannot be scheduled has no deadline running, so it is looked at less and less often.
  const age = client.serverTime() - Date.parse(pod.metadata.creationTimestamp ?? '');
  if (verdict.state !== 'ended' || pod.metadata.deletionTimestamp)
    return now + Math.min(Math.max(age / 10, pollInterval), retryDelay);
  if (verdict.phase === 'Succeeded') {
    if (verdict.exit?.message) workflow.warn(verdict.exit.message);
    await deletePod(client, target, pod, calls);
    return write(workflow, { deleted: batch });
  }
  await reportFailure(
    workflow,
    verdict.exit?.message.trim() || verdict.message || `the pod ${target.name} failed`,
    false,
  );
  if (age < retryDelay) return now + retryDelay - age;
  await deletePod(client, target, pod, calls);
  return now + pollInterval;
}

async function createPod(
  workflow: FinishedWorkflow,
  target: Target,
  batch: readonly Garbage[],
): Promise<Pod> {
  const { client, object, calls, podSettings: settings } = workflow;
  const { name, uid, labels } = object.metadata;
  const owner = { workflow: { metadata: { name, uid, labels } }, stored: true, settings };
  await workflow.assertUnchanged();
  for (
    let manifest = artifactGCPod(
      owner,
      target.name,
      wholeSpecOf(object),
      batch.map(({ artifact }) => artifact),
    );
    ;
  ) {
    try {
      return asPod(await client.create(target, manifest, calls));
    } catch (error) {
      const fitted = hasStatus(error, 403, 422)
        ? fitResources(manifest, error.reason, settings())
        : undefined;
      if (fitted === undefined) throw error;
      manifest = fitted;
    }
  }
}

/** Returns only if the Workflow says so already. */
async function reportFailure(
  workflow: FinishedWorkflow,
  problem: string,
  isHopeless: boolean,
): Promise<void> {
  const isOver = isHopeless || workflow.retention.artifactGC?.forceFinalizerRemoval === true;
  const isReported = listAt(workflow.object, 'status', 'conditions').some(
    (each) => textAt(each, 'message') === problem,
  );
  if (isOver || !isReported) {
    workflow.warn(`its artifacts were not deleted: ${problem}`);
    await write(workflow, { problem, isOver });
  }
}

interface Change {
  readonly deleted?: readonly Garbage[];
  readonly problem?: string;
  /** Removes the finalizer. */
  readonly isOver?: boolean;
}

/** The stages then begin again, from the version that the watch brings. */
async function write(
  { client, target, object, status, calls }: FinishedWorkflow,
  { deleted, problem, isOver }: Change,
): Promise<never> {
  const others = listAt(object, 'status', 'conditions').filter(
    (each) => textAt(each, 'type') !== errorCondition,
  );
  const conditions =
    problem === undefined ? others : [...others, { type: errorCondition, status: 'True', message: problem }];
  const nodes = deleted && { compressedNodes: undefined, nodes: withDeleted(status, deleted).nodes };
  const finalizers = object.metadata.finalizers?.filter((name) => !isOver || name !== artifactGCFinalizer);
  const changed: JsonObject = {
    ...object,
    metadata: { ...object.metadata, finalizers },
    status: { ...objectAt(object, 'status'), ...nodes, conditions },
  };
  await client.replace(target, await compressNodes(changed), { ...calls, metadataOnly: true });
  throw new Superseded();
}
