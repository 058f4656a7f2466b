// Compares a plan's control-plane nodes with the cluster's, so that a rotation leaves none on the old files unnoticed.
import { basename } from 'node:path';
import {
  annotationOf,
  labelOf,
  listAt,
  sameJson,
  textAt,
  type Json,
  type JsonObject,
  type KubeObject,
} from '@belay/core';
import { refusal } from '../errors.ts';
import type { PlanScope } from '../inventory/snapshot.ts';
import { argumentsNaming, argumentsOf, isInFolderOf, type StaticPod } from '../inventory/static-pods.ts';
import type { Journal } from '../phases/journal.ts';
import { filesOf, type RotationPhase } from '../phases/phase.ts';
import type { NodeEntry, Pki } from '../schema/schema.ts';

export interface ControlPlaneObservation {
  readonly folder: string;
  readonly pods: readonly StaticPod[];
  /** Undefined while the API server is down. */
  readonly live: { readonly nodes: readonly string[]; readonly mirrors: readonly KubeObject[] } | undefined;
}

export async function observeNodes({ session }: PlanScope): Promise<ControlPlaneObservation['live']> {
  const pods = await session.list('Pod', 'kube-system');
  return {
    nodes: (await session.list('Node')).map(({ metadata }) => metadata.name ?? ''),
    mirrors: pods.filter(
      (pod) => annotationOf(pod, 'kubernetes.io/config.mirror') && labelOf(pod, 'tier') === 'control-plane',
    ),
  };
}

/** Throws if the phase could not be finished, or would break the control plane. Gives the warnings. Pure. */
export function checkControlPlane(
  plan: Pki,
  phase: RotationPhase,
  { kind }: Pick<Journal, 'kind'>,
  seen: ControlPlaneObservation,
): string[] {
  const { folder, live } = seen;
  const listed = plan.controlPlaneNodes ?? [];
  const changed = listed.filter((node) => filesOf(phase).some((file) => isInFolderOf(node, file, folder)));
  if (changed.length === 0) return [];
  const isListed = (name: string): boolean => listed.some((node) => node.name === name);
  const others = [...new Set(live?.mirrors.map(nodeOf))].filter((name) => !isListed(name));
  const addThem = 'Give belay certs init a --kubeadm folder for each of them';
  if (others.length > 0 && (kind === 'replace' || kind === 'serviceAccountKey')) {
    const reason = `the plan lacks the control-plane nodes ${others.join(', ')}, which would reject what the new key signs`;
    throw refusal(undefined, reason, `${addThem}.`);
  }
  if (kind === 'replace') checkReplaceable(phase, changed, seen);

  const warnings = changed.flatMap((node) => checkNode(node, phase, seen));
  if (others.length > 0)
    warnings.push(
      `the control-plane nodes ${others.join(', ')} are not in the plan, and keep their certificates. ${addThem}, or rotate there too`,
    );
  const kubelets = phase.kubeconfigs.filter(({ file }) => basename(file) === 'kubelet.conf');
  if (seen.pods.length > 0 && phase.hooks.length === 0)
    warnings.push(
      ...kubelets.map(
        ({ file }) =>
          `a kubelet reads ${file} only as it starts, and Belay cannot restart one: systemctl restart kubelet`,
      ),
    );
  if (phase.change && kubelets.length > 0) {
    const workers = (live?.nodes ?? []).filter((name) => !isListed(name)).map((name) => `the node ${name}`);
    warnings.push(
      `the old certificate of the authority stays in ${[...workers, 'the ConfigMap kube-public/cluster-info'].join(', ')}: put ${phase.change.entry.certFile} there before it expires`,
    );
  }
  return warnings;
}

function checkNode(
  node: NodeEntry,
  { hooks, name: phase }: RotationPhase,
  seen: ControlPlaneObservation,
): string[] {
  const { live } = seen;
  const object = `node ${node.name}`;
  const pods = seen.pods.filter((pod) => pod.node === node);
  const manifests = `${node.folder}/manifests`;
  if (pods.length === 0 && hooks.length > 0) return [];
  if (live === undefined)
    return pods.length > 0
      ? []
      : [`${manifests} has no static pod, so only the files of ${node.name} are renewed`];
  if (pods.length === 0) {
    const reason = `${manifests} has no static pod to restart, so its control plane would go on with the old files`;
    throw refusal(object, reason, `Bring that folder from the node, or restart it in a hook for '${phase}'.`);
  }
  if (!live.nodes.includes(node.name)) {
    const remedy = `Correct its name under 'controlPlaneNodes'. The cluster has: ${live.nodes.join(', ') || 'none'}.`;
    throw refusal(object, 'the cluster has no such node', remedy);
  }
  for (const mirror of live.mirrors.filter((found) => nodeOf(found) === node.name)) {
    const pod = pods.find(({ name }) => name === mirror.metadata.name);
    if (pod && sameJson(programOf(pod.manifest), programOf(mirror))) continue;
    const reason = `its pod ${mirror.metadata.name} ${pod ? `is not what ${pod.file} says` : `has no manifest in ${manifests}`}`;
    throw refusal(object, reason, `Bring ${node.folder} from the node again.`);
  }
  return [];
}

/** kubeadm gives each node the authority's key, and has the controller manager sign with the bundle's file. */
function checkReplaceable(
  { change }: RotationPhase,
  changed: readonly NodeEntry[],
  seen: ControlPlaneObservation,
): void {
  if (change === undefined) return;
  const { name, certFile } = change.entry;
  const isSigner = seen.pods
    .flatMap((pod) => argumentsNaming(pod, certFile, seen.folder))
    .some((argument) => argument.startsWith('--cluster-signing'));
  if (!isSigner && changed.length === 1) return;
  const reason = isSigner
    ? `the controller manager signs with ${certFile}, and does not start with two authorities there`
    : 'each node has a copy of its key, and only one would be replaced';
  throw refusal(`authority ${name}`, reason, `Keep the key, with --renew-ca ${name}.`);
}

function nodeOf(pod: KubeObject): string {
  return textAt(pod.spec, 'nodeName') ?? '';
}

/** Without the images' registries, which an admission webhook may rewrite in a mirror pod. */
function programOf(pod: JsonObject): Json {
  const images = listAt(pod, 'spec', 'containers').map((container) =>
    basename(textAt(container, 'image') ?? ''),
  );
  return [images, argumentsOf(pod)];
}
