// Folders made by the real kubeadm, and a node whose kubelet runs kubeadm's static pods on one of them.
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installPackages } from '@belay/sandbox';
import type { NodeContainer } from '../../harness/node/container.ts';
import { copyProgram, importImage } from '../../harness/node/images.ts';
import { network } from '../../harness/node/machine.ts';
import { startRuntime } from '../../harness/node/runtime.ts';

const servers = await installPackages(['kubernetes-server=1.34.3', 'etcd=3.4.16']);
const image = 'localhost/control-plane:1';

/** kubeadm takes `root` for the root of the file system, so it writes to `root/etc/kubernetes`. */
export function kubeadmIn(container: NodeContainer, name: string, cluster: object = {}) {
  const root = join(container.folder, name);
  const folder = join(root, 'etc/kubernetes');
  const apiVersion = 'kubeadm.k8s.io/v1beta4';
  const documents = [
    {
      apiVersion,
      kind: 'InitConfiguration',
      localAPIEndpoint: { advertiseAddress: network.nodeAddress },
      nodeRegistration: { name, criSocket: 'unix:///run/containerd/containerd.sock' },
    },
    {
      apiVersion,
      kind: 'ClusterConfiguration',
      kubernetesVersion: 'v1.34.3',
      encryptionAlgorithm: 'ECDSA-P256',
      ...cluster,
    },
  ];
  mkdirSync(folder, { recursive: true });
  // kubeadm would take a file that starts with a brace for a single JSON document.
  writeFileSync(
    join(root, 'config.yaml'),
    documents.map((document) => `#\n${JSON.stringify(document)}\n`).join('---\n'),
  );
  const kubeadm = (line: string) =>
    container.run([
      join(servers, 'kubeadm'),
      `--rootfs=${root}`,
      ...line.split(' '),
      '--config=/config.yaml',
    ]);
  return {
    root,
    folder,
    kubeadm,
    read: (path: string) => readFileSync(join(folder, path), 'utf8'),
    /** With `first`, this is a further node of that folder's cluster. */
    async makePki(first?: string) {
      const shared = ['ca', 'front-proxy-ca', 'etcd/ca'].flatMap((ca) => [`${ca}.crt`, `${ca}.key`]);
      for (const file of first ? [...shared, 'sa.key', 'sa.pub'] : [])
        cpSync(join(first ?? '', 'pki', file), join(folder, 'pki', file));
      await kubeadm('init phase certs all');
      await kubeadm('init phase kubeconfig all');
    },
    /** The seconds that are left to each certificate that kubeadm lists. */
    async residualTimes(): Promise<Record<string, number>> {
      const { certificates } = JSON.parse(await kubeadm('certs check-expiration -o json'));
      return Object.fromEntries(certificates.map((found) => [found.name, found.residualTime]));
    },
  };
}

/** Has kubeadm write its manifests, and starts a kubelet on them. */
export async function startStaticPods(
  container: NodeContainer,
  { root, folder, kubeadm }: ReturnType<typeof kubeadmIn>,
) {
  await startRuntime(container);
  // The image has only the libraries. The programs are mounted, which is much quicker than packing them.
  const files = join(container.folder, 'control-plane-image');
  await copyProgram(files, '/bin/sh');
  await importImage(container, { name: image, folder: files });
  await kubeadm('init phase control-plane all');
  await kubeadm('init phase etcd local');
  const manifests = join(folder, 'manifests');
  for (const path of readdirSync(manifests).map((name) => join(manifests, name)))
    writeFileSync(path, adapted(readFileSync(path, 'utf8'), root));
  const flags = Object.entries({
    kubeconfig: join(folder, 'kubelet.conf'),
    'pod-manifest-path': manifests,
    'sync-frequency': '1s',
    'node-ip': network.nodeAddress,
    'volume-plugin-dir': '/var/lib/volume-plugins',
    // The kubelet must not manage the machine's resources.
    'cgroups-per-qos': false,
    'enforce-node-allocatable': '',
    'fail-swap-on': false,
    'oom-score-adj': 0,
    'eviction-hard': 'memory.available<0%',
    'image-gc-high-threshold': 100,
  }).map(([name, value]) => `--${name}=${value}`);
  container.startDaemon([join(servers, 'kubelet'), ...flags]);
}

/** The manifest with its files under `root`, quick probes, and nothing that etcd 3.4 lacks. */
function adapted(manifest: string, root: string) {
  return (
    manifest.includes('name: etcd\n')
      ? manifest.replace(/path: \/(livez|readyz)/g, 'path: /health')
      : manifest
  )
    .replace(/.*InitialCorruptCheck.*\n/, '')
    .replace(/--watch-progress-notify-interval=.*/, '--experimental-watch-progress-notify-interval=500ms')
    .replace('- kube-apiserver\n', '$&    - --feature-gates=WatchList=false\n')
    .replace(/image: .*/, `image: ${image}`)
    .replace(/(hostPath:\n +path: )(?!\/var\/lib)/g, `$1${root}`)
    .replace(/(periodSeconds|initialDelaySeconds): \d+/g, '$1: 1')
    .replace(/failureThreshold: \d+/g, 'failureThreshold: 300')
    .replace('volumeMounts:\n', '$&    - {name: programs, mountPath: /usr/local/bin, readOnly: true}\n')
    .replace(
      '  volumes:\n',
      `  terminationGracePeriodSeconds: 1\n$&  - {name: programs, hostPath: {path: ${servers}}}\n`,
    );
}
