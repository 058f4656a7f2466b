// The static pods of a plan's control-plane nodes, as the manifests in their folders give them.
import { existsSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { listAt, metadataOf, objectAt, readTextFile, textsIn, type JsonObject } from '@belay/core';
import { refusal } from '../errors.ts';
import { parseDocuments } from '../files/yaml-edit.ts';
import type { NodeEntry } from '../schema/schema.ts';

export interface StaticPod {
  readonly node: NodeEntry;
  /** The manifest's path, from the plan. */
  readonly file: string;
  readonly manifest: JsonObject;
  /** These two are of its mirror pod, which stands for it in the API. */
  readonly namespace: string;
  readonly name: string;
}

/** Each depends only on those before it. */
const startOrder = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

/** In the order to restart them. Like the kubelet, this reads every file whose name does not start with a dot. */
export async function readStaticPods(node: NodeEntry, folder: string): Promise<StaticPod[]> {
  const manifests = resolve(folder, node.folder, 'manifests');
  const pods: StaticPod[] = [];
  for (const entry of existsSync(manifests) ? (await readdir(manifests)).toSorted() : []) {
    const [path, file] = [join(manifests, entry), join(node.folder, 'manifests', entry)];
    if (entry.startsWith('.') || !statSync(path, { throwIfNoEntry: false })?.isFile()) continue;
    const manifest = objectAt(parseDocuments(await readTextFile(path), file)[0]);
    if (manifest?.kind !== 'Pod') continue;
    const { namespace = 'default', name: own } = metadataOf(manifest);
    const name = `${own}-${node.name}`;
    const twin = pods.find((pod) => pod.name === name && pod.namespace === namespace);
    if (twin !== undefined) {
      const reason = `it is a second manifest of the pod in ${twin.file}, and the kubelet may run either`;
      throw refusal(file, reason, 'Move the spare one out of that folder.');
    }
    pods.push({ node, file, manifest, namespace, name });
  }
  const rank = ({ manifest }: StaticPod): number => startOrder.indexOf(metadataOf(manifest).name ?? '');
  return pods.toSorted((a, b) => rank(a) - rank(b));
}

/** The commands and arguments of a pod's containers. */
export function argumentsOf(pod: JsonObject): string[] {
  return listAt(pod, 'spec', 'containers').flatMap((container) =>
    textsIn([listAt(container, 'command'), listAt(container, 'args')]),
  );
}

export function isInFolderOf(node: NodeEntry, file: string, folder: string): boolean {
  return resolve(folder, file).startsWith(join(resolve(folder, node.folder), '/'));
}

/**
 * The pod's arguments that name this file of its node. The folder may be a copy, so only the ends of the paths are
 * compared. kubeadm's file names are unique, apart from those in `etcd/`.
 */
export function argumentsNaming(pod: StaticPod, file: string, folder: string): string[] {
  const endOf = (path: string): string | undefined => /\/((?:etcd\/)?[^/]+)$/.exec(path)?.[1];
  if (!isInFolderOf(pod.node, file, folder)) return [];
  return argumentsOf(pod.manifest).filter((argument) => endOf(argument) === endOf(resolve(folder, file)));
}
