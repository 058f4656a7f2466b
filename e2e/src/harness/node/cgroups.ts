import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { CommandLine } from '../command.ts';

const mountPoint = '/sys/fs/cgroup';
/**
 * By default a cgroup gets the CPU share of one process, which starves a cluster on a busy machine. Much more
 * starves the other tests: with the kernel's autogroups, they all count as one process together.
 */
const cpuWeightInProcesses = 4;

/** Cgroups that only one cluster uses, so that its pods meet no others and can all be removed. */
export interface Cgroups {
  /** One for each hierarchy. They are the roots of the cluster's cgroup namespace. */
  readonly roots: readonly string[];
  /** The cgroups that the cluster's servers run in. */
  readonly processCgroups: readonly string[];
  /** Commands to run in the container, which mount the roots in place of the machine's cgroups. */
  readonly mounts: readonly CommandLine[];
  create(): void;
  /** Once the namespace exists, lets pods have cgroups below the roots. */
  delegate(): void;
}

export function planCgroups(name: string): Cgroups {
  return existsSync(join(mountPoint, 'cgroup.controllers')) ? version2(name) : version1(name);
}

/** Below this process's own cgroups, so that its limits hold for the pods too. */
function version1(name: string): Cgroups {
  const mounted = linesOf('/proc/self/mountinfo').flatMap((line) => {
    const [, root, path, options] = /^(?:\S+ ){3}(\S+) (\S+) .* - cgroup \S+ (\S+)$/.exec(line) ?? [];
    return root && path && options ? { root, path, options: options.split(',') } : [];
  });
  const hierarchies = linesOf('/proc/self/cgroup').flatMap((line) => {
    const [, controllers = '', own = ''] = /^\d+:([^:]*):(.*)$/.exec(line) ?? [];
    const mount = mounted.find(({ options }) => controllers.split(',').every((one) => options.includes(one)));
    return mount
      ? { controllers, path: mount.path, parent: join(mount.path, relative(mount.root, own)) }
      : [];
  });
  const roots = hierarchies.map(({ parent }) => join(parent, name));
  return {
    roots,
    processCgroups: roots,
    mounts: [
      ['mount', '--types=tmpfs', 'tmpfs', mountPoint],
      ...hierarchies.map(({ controllers, path }): CommandLine => {
        const options = controllers.startsWith('name=') ? `none,${controllers}` : controllers;
        return ['mount', '--types=cgroup', `--options=X-mount.mkdir,${options}`, 'cgroup', path];
      }),
    ],
    create() {
      for (const { parent } of hierarchies) {
        mkdirSync(join(parent, name));
        // A new cpuset is empty, and takes no process until it has both.
        for (const file of ['cpuset.cpus', 'cpuset.mems'].filter((one) => existsSync(join(parent, one))))
          writeFileSync(join(parent, name, file), readFileSync(join(parent, file)));
        setCpuWeight(join(parent, name, 'cpu.shares'), 1024);
      }
    },
    delegate() {},
  };
}

/** At the top of the hierarchy, with the servers in a leaf: a cgroup that holds processes cannot pass its controllers down. */
function version2(name: string): Cgroups {
  const root = join(mountPoint, name);
  const leaf = join(root, 'programs');
  return {
    roots: [root],
    processCgroups: [leaf],
    mounts: [
      ['umount', '--lazy', mountPoint],
      ['mount', '--types=cgroup2', 'cgroup2', mountPoint],
    ],
    create() {
      mkdirSync(leaf, { recursive: true });
      setCpuWeight(join(root, 'cpu.weight'), 100);
    },
    delegate() {
      for (const pid of linesOf(join(root, 'cgroup.procs'))) writeFileSync(join(leaf, 'cgroup.procs'), pid);
      const controllers = readFileSync(join(root, 'cgroup.controllers'), 'utf8');
      writeFileSync(join(root, 'cgroup.subtree_control'), controllers.replace(/\S+/g, '+$&'));
    },
  };
}

/** The same command, which first moves itself into these cgroups. */
export function inCgroups(cgroups: readonly string[], command: CommandLine): CommandLine {
  const script = 'until [ "$1" = -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@"';
  return ['sh', '-c', script, 'sh', ...cgroups, '--', ...command];
}

function setCpuWeight(setting: string, defaultWeight: number): void {
  if (existsSync(setting)) writeFileSync(setting, String(cpuWeightInProcesses * defaultWeight));
}

function linesOf(path: string): string[] {
  return readFileSync(path, 'utf8').split('\n').filter(Boolean);
}
