import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Enclosure } from './enclosure.ts';

/** The node's addresses. They exist only inside, and no route leads out. */
export const network = {
  nodeName: 'node',
  bridge: 'pods0',
  nodeAddress: '10.88.0.1',
  pods: '10.88.0.0/16',
  services: '10.96.0.0/16',
} as const;

/** The kubelet, containerd and CNI write here whatever they are told. */
const privateFolders = ['/run', '/var/lib', '/var/log'];

/** The kubelet sets these, and no namespace covers them. */
const sharedSettings = [
  'kernel/keys/root_maxbytes',
  'kernel/keys/root_maxkeys',
  'kernel/panic',
  'kernel/panic_on_oops',
  'vm/overcommit_memory',
  'vm/panic_on_oom',
];

/** Makes the enclosure look like a machine that a kubelet may treat as its own. */
export async function furnish(enclosure: Enclosure): Promise<void> {
  for (const folder of privateFolders) await enclosure.run(['mount', '--types=tmpfs', 'tmpfs', folder]);
  for (const setting of sharedSettings.map((name) => `/proc/sys/${name}`).filter(existsSync)) {
    const decoy = join(enclosure.folder, `sysctl-${basename(setting)}`);
    await writeFile(decoy, await readFile(setting));
    await enclosure.run(['mount', '--bind', decoy, setting]);
  }
  // For volumes to reach containers. unshare has already cut the mounts off from the machine's.
  await enclosure.run(['mount', '--make-rshared', '/']);

  const { nodeName, bridge, nodeAddress, services } = network;
  await writeFile(join(enclosure.folder, 'hostname'), nodeName);
  await enclosure.run(['cp', join(enclosure.folder, 'hostname'), '/proc/sys/kernel/hostname']);
  await enclosure.run(['ip', '-batch', '-'], {
    stdin: `link set lo up
link add ${bridge} up type bridge
address add ${nodeAddress}/16 dev ${bridge}
route add ${services} dev ${bridge}
`,
  });
}
