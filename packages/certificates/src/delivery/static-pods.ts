// Restarts static pods, which read their kubeconfigs and most of their keys only as they start.
import { resolve } from 'node:path';
import { readiness } from '@belay/conditions';
import { annotationOf, asKubeObject, BelayError, metadataOf } from '@belay/core';
import { hasStatus } from '@belay/kube';
import type { ClusterSession } from '../cluster/session.ts';
import { readEditableText, replaceFile } from '../files/atomic-file.ts';
import { withTexts } from '../files/yaml-edit.ts';
import type { PlanScope } from '../inventory/snapshot.ts';
import { argumentsNaming, isInFolderOf, type StaticPod } from '../inventory/static-pods.ts';
import { filesOf, type RotationPhase } from '../phases/phase.ts';
import type { NodeEntry } from '../schema/schema.ts';
import { runCommand } from './hooks.ts';
import { restartAnnotation } from './on-delete.ts';

export interface StaticPodRestart {
  /** Identifies the restart, so that a resumed rotation restarts nothing twice. */
  readonly key: string;
  readonly timeout: number;
  /** Without an API server no pod can be waited for, so the first node's are all restarted together. */
  readonly isDown: boolean;
  readonly backupOf: (file: string) => string;
}

export function describeStaticPod({ namespace, name }: StaticPod): string {
  return `Pod ${namespace}/${name}`;
}

/**
 * The pods that read a file of this phase. etcd reads its leaves at each handshake, and restarting a single member
 * stops the cluster for a minute. So it is spared, where another pod's restart shows that the node has the files.
 */
export function podsToRestart(phase: RotationPhase, pods: readonly StaticPod[], folder: string): StaticPod[] {
  const changedIn = (pod: StaticPod): string[] =>
    filesOf(phase).flatMap((file) => argumentsNaming(pod, file, folder));
  const reloads = (pod: StaticPod): boolean =>
    metadataOf(pod.manifest).name === 'etcd' &&
    changedIn(pod).every((flag) => /^--(peer-)?(cert|key)-file=/.test(flag));
  const readers = pods.filter((pod) => changedIn(pod).length > 0);
  return readers.filter(
    (pod) => !reloads(pod) || !readers.some((other) => other !== pod && other.node === pod.node),
  );
}

/** The nodes whose folder a phase changes, and that have a command to copy it. */
export function nodesToCopy({ plan, folder }: PlanScope, phase: RotationPhase): NodeEntry[] {
  return (plan.controlPlaneNodes ?? []).filter(
    (node) => node.copy && filesOf(phase).some((file) => isInFolderOf(node, file, folder)),
  );
}

export async function copyToNode(scope: PlanScope, { name, copy }: NodeEntry): Promise<void> {
  if (copy !== undefined) await runCommand(scope, copy, `copy command of ${name}`, { BELAY_NODE: name });
}

/** The kubelet replaces a static pod whenever its manifest changes. Deleting the mirror pod would restart nothing. */
export async function annotatedManifest({ file }: StaticPod, folder: string, key: string): Promise<string> {
  const edit = { path: ['metadata', 'annotations', restartAnnotation], text: key };
  return withTexts(await readEditableText(resolve(folder, file)), [edit], file);
}

/** One at a time, so that etcd keeps its quorum and the other API servers keep serving. */
export async function restartStaticPods(
  scope: PlanScope,
  pods: readonly StaticPod[],
  { key, timeout, isDown, backupOf }: StaticPodRestart,
): Promise<void> {
  const { session, folder } = scope;
  const annotate = async (pod: StaticPod): Promise<void> => {
    const [path, text] = [resolve(folder, pod.file), await annotatedManifest(pod, folder, key)];
    if (text !== (await readEditableText(path)))
      await replaceFile(path, text, { secret: false, backup: backupOf(pod.file) });
    await copyToNode(scope, pod.node);
  };
  if (isDown) for (const pod of pods.filter(({ node }) => node === pods[0]?.node)) await annotate(pod);
  for (const pod of pods) {
    session.progress(`restarting ${describeStaticPod(pod)}`);
    await annotate(pod);
    const { name, folder: own } = pod.node;
    const remedy = `Look at the kubelet of ${name}, and restart it if its own certificate had expired. If ${own} is a copy, give the node a 'copy' command in the plan.`;
    await session.poll(timeout, remedy, () => whyNotRestarted(session, pod, key));
  }
}

/** Any failure is a reason to wait: until its restart, the API server may even show an expired certificate. */
async function whyNotRestarted(
  { client, signal }: ClusterSession,
  pod: StaticPod,
  key: string,
): Promise<string | undefined> {
  const path = `/api/v1/namespaces/${encodeURIComponent(pod.namespace)}/pods/${encodeURIComponent(pod.name)}`;
  const subject = describeStaticPod(pod);
  try {
    const mirror = asKubeObject(await client.request({ path, once: true, silence: 5000, signal }));
    if (annotationOf(mirror, restartAnnotation) !== key) return `${subject} has not been replaced`;
    const { state, reason } = readiness(mirror);
    return state === 'ready' ? undefined : `${subject}: ${reason}`;
  } catch (error) {
    signal?.throwIfAborted();
    return `${subject}: ${hasStatus(error, 404) ? 'it does not exist' : BelayError.from(error).reason}`;
  }
}
