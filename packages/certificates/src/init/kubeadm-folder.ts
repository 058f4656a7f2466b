// Reads a control-plane node's /etc/kubernetes, or a copy of it.
import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { annotationOf, BelayError } from '@belay/core';
import { readKubeconfigFile, type KubeconfigFile } from '../files/kubeconfig-file.ts';
import { readStaticPods } from '../inventory/static-pods.ts';
import type { NodeEntry } from '../schema/schema.ts';
import { tryParseCertificates } from '../x509/pem.ts';
import { commonNameOf, type PemFile } from './discovery.ts';
import { namesIn, planPathOf, readPemFiles } from './pem-files.ts';

export interface KubeadmFolder {
  readonly node: NodeEntry;
  /** By their paths under `pki`. */
  readonly pki: ReadonlyMap<string, PemFile>;
  readonly kubeconfigs: readonly KubeconfigFile[];
  /** Where this node's API server listens, if it has a manifest. */
  readonly endpoint: string | undefined;
}

const endpointAnnotation = 'kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint';

/** `given` may also be the `pki` folder itself. `folder` is the plan's. */
export async function readKubeadmFolder(given: string, folder: string): Promise<KubeadmFolder> {
  const root = basename(resolve(given)) === 'pki' ? dirname(resolve(given)) : resolve(given);
  const names = await namesIn(root);
  if (!existsSync(join(root, 'pki', 'ca.crt'))) {
    const remedy = "Give a control-plane node's /etc/kubernetes, or a copy of all of it.";
    throw new BelayError('Usage', 'it has no pki/ca.crt', { object: root, remedy });
  }
  const files = await readPemFiles(join(root, 'pki'), folder);
  const pki = new Map(files.map((one) => [relative(join(root, 'pki'), resolve(folder, one.file)), one]));
  const kubeconfigs: KubeconfigFile[] = [];
  for (const name of names.filter((found) => found.endsWith('.conf'))) {
    const file = planPathOf(join(root, name), folder);
    const kubeconfig = await readKubeconfigFile(file, folder);
    if (kubeconfig === undefined)
      throw new BelayError('InvalidKubeconfig', 'it names no cluster', {
        object: file,
        remedy: 'Restore it, or move it away.',
      });
    kubeconfigs.push(kubeconfig);
  }
  const node = { name: nodeNameOf(pki, kubeconfigs) ?? basename(root), folder: planPathOf(root, folder) };
  const pods = await readStaticPods(node, folder);
  const endpoint = pods.map(({ manifest }) => annotationOf(manifest, endpointAnnotation)).find(Boolean);
  return { node, pki, kubeconfigs, endpoint };
}

/** kubeadm puts the node's name in etcd's certificates, in the first kubelet's user, and among the API server's names. */
function nodeNameOf(pki: KubeadmFolder['pki'], kubeconfigs: readonly KubeconfigFile[]): string | undefined {
  const [[peer], [server]] = [
    tryParseCertificates(pki.get('etcd/peer.crt')?.pem),
    tryParseCertificates(pki.get('apiserver.crt')?.pem),
  ];
  const [kubelet] = kubeconfigs
    .flatMap(({ users }) => users)
    .flatMap(({ name }) => /^system:node:(.+)/.exec(name)?.[1] ?? []);
  const hosts = [...(server?.subjectAltName ?? '').matchAll(/DNS:(?!kubernetes\b(?!-))([^,]+)/g)].map(
    ([, host]) => host,
  );
  return kubelet ?? (peer && commonNameOf(peer)) ?? (hosts.length === 1 ? hosts[0] : undefined);
}
