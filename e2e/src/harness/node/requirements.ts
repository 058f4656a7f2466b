import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export const cniFolder = '/usr/lib/cni';

/** Debian's packages, each with a program that shows it to be installed. */
const packages = {
  'busybox-static': 'busybox',
  conntrack: 'conntrack',
  containerd: 'ctr',
  'containernetworking-plugins': 'host-local',
  iproute2: 'ip',
  iptables: 'iptables',
  runc: 'runc',
  'util-linux': 'nsenter',
} as const;

/** Throws, with the remedy, unless this machine can run a node. */
export function checkRequirements(): void {
  if (process.platform !== 'linux' || process.getuid?.() !== 0)
    throw new Error('A cluster with a node needs root on Linux.');
  const missing = Object.entries(packages).flatMap(([name, program]) => (pathOf(program) ? [] : name));
  if (missing.length > 0)
    throw new Error(`A cluster with a node needs more programs: apt-get install ${missing.join(' ')}`);
}

export function pathOf(program: string): string | undefined {
  const folders = [...(process.env.PATH?.split(delimiter) ?? []), cniFolder];
  return folders.map((folder) => join(folder, program)).find((path) => existsSync(path));
}
