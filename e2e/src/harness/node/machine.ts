import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { NodeContainer } from './container.ts';

/** The node's addresses. They exist only inside, and no route leads out. */
export const network = {
  nodeName: 'node',
  bridge: 'pods0',
  nodeAddress: '10.88.0.1',
  pods: '10.88.0.0/16',
  services: '10.96.0.0/16',
} as const;

/** The kubelet, containerd and CNI write here regardless of their settings. */
const privateFolders = ['/run', '/var/lib', '/var/log'];

/** The kubelet sets these sysctls, which are not namespaced, so it is shown copies. */
const sharedSettings = [
  'kernel/keys/root_maxbytes',
  'kernel/keys/root_maxkeys',
  'kernel/panic',
  'kernel/panic_on_oops',
  'vm/overcommit_memory',
  'vm/panic_on_oom',
];

/** Gives the container the mounts, host name and network that a kubelet expects, without changing the machine's. */
export async function configureMachine(container: NodeContainer): Promise<void> {
  for (const folder of privateFolders) await container.run(['mount', '--types=tmpfs', 'tmpfs', folder]);
  for (const setting of sharedSettings.map((name) => `/proc/sys/${name}`).filter(existsSync)) {
    const copy = join(container.folder, `sysctl-${basename(setting)}`);
    await writeFile(copy, await readFile(setting));
    await container.run(['mount', '--bind', copy, setting]);
  }
  // For volumes to reach containers. unshare has already cut the mounts off from the machine's.
  await container.run(['mount', '--make-rshared', '/']);

  const { nodeName, bridge, nodeAddress, services } = network;
  await writeFile(join(container.folder, 'hostname'), nodeName);
  await container.run(['cp', join(container.folder, 'hostname'), '/proc/sys/kernel/hostname']);
  // Without an address of its own, the bridge takes a pod's. When that pod goes, the others lose the node for a minute.
  await container.run(['ip', '-batch', '-'], {
    stdin: `link set lo up
link add ${bridge} address 02:00:00:00:00:01 up type bridge
address add ${nodeAddress}/16 dev ${bridge}
route add ${services} dev ${bridge}
`,
  });
}
