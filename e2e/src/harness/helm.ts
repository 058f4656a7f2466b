import { mkdir, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { sleep } from '@belay/core';
import { installPackages } from '@belay/sandbox';
import { isRunning, type Environment, type Running } from './command.ts';
import { descendantsOf } from './process-tree.ts';

export const helmMajors = [3, 4] as const;
export type HelmMajor = (typeof helmMajors)[number];

const pinned: Readonly<Record<HelmMajor, string>> = { 3: '3.19.0', 4: '4.2.0' };

/** Puts that Helm first on PATH, keeps its files and Belay's backups in `folder`, and unsets the user's HELM_ variables. */
export async function helmEnvironment(major: HelmMajor, folder: string): Promise<Environment> {
  const bin = await installPackages([`kubernetes-helm=${pinned[major]}`]);
  // HELM_KUBEAPISERVER, for one, would aim both programs at another cluster.
  const inherited = Object.keys(process.env).filter((name) => name.startsWith('HELM_'));
  return {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    PATH: [bin, process.env.PATH].join(delimiter),
    HELM_CACHE_HOME: join(folder, 'helm-cache'),
    HELM_CONFIG_HOME: join(folder, 'helm-config'),
    HELM_DATA_HOME: join(folder, 'helm-data'),
    KUBECACHEDIR: join(folder, 'kube-cache'),
    BELAY_BACKUP_DIR: join(folder, 'backups'),
  };
}

/** Writes a chart with one template into `folder`, and gives its path. */
export async function writeChart(folder: string, name: string, template: string): Promise<string> {
  const chart = join(folder, name);
  await mkdir(join(chart, 'templates'), { recursive: true });
  await writeFile(join(chart, 'Chart.yaml'), `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`);
  await writeFile(join(chart, 'templates/objects.yaml'), template);
  return chart;
}

/** The process id of the Helm that Belay starts to install or upgrade. Undefined if Belay ends first. */
export async function waitForHelmChild(
  { child }: Running,
  { besides }: { readonly besides?: number | undefined } = {},
): Promise<number | undefined> {
  for (; isRunning(child); await sleep(5)) {
    const helm = descendantsOf(child.pid).find(({ argv }) => changesRelease(argv));
    if (helm !== undefined && helm.pid !== besides) return helm.pid;
  }
  return undefined;
}

function changesRelease([program, verb, ...args]: readonly string[]): boolean {
  const isDryRun = args.some((arg) => arg.startsWith('--dry-run'));
  return program === 'helm' && (verb === 'install' || verb === 'upgrade') && !isDryRun;
}
