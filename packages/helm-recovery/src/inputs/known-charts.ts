// The charts that this machine's Helm knows of. A release's record names its chart, but not where that came from.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { listAt, textAt, tryParseJson } from '@belay/core';
import type { HelmCluster } from '../cluster/helm-cluster.ts';

export interface RepositoryChart {
  /** `REPO/NAME` */
  readonly reference: string;
  readonly version: string;
  /** The repository's address. */
  readonly url: string;
}

/** Every version of the charts with these names, by the indexes that Helm has stored. It downloads nothing. */
export async function chartsInRepositories(
  cluster: HelmCluster,
  names: readonly string[],
): Promise<RepositoryChart[]> {
  const helm = await cluster.helm();
  const pattern = `/(${names.map((name) => name.replace(/\W/g, '\\$&')).join('|')})`;
  // Both fail where no repository has been added.
  const [repositories, charts] = await Promise.all([
    helm.run(['repo', 'list', '--output=json'], []),
    helm.run(['search', 'repo', '--versions', '--devel', '--regexp', '--output=json'], [pattern]),
  ]);
  const urls = new Map(
    listAt(tryParseJson(repositories.stdout)).map((entry) => [textAt(entry, 'name'), textAt(entry, 'url')]),
  );
  return listAt(tryParseJson(charts.stdout)).map((entry) => {
    const reference = textAt(entry, 'name') ?? '';
    return {
      reference,
      version: textAt(entry, 'version') ?? '',
      url: urls.get(reference.split('/')[0]) ?? '',
    };
  });
}

/** The archives that Helm has downloaded and kept. */
export async function cachedArchives(cluster: HelmCluster): Promise<string[]> {
  const { stdout } = await (await cluster.helm()).run(['env'], []);
  const folders = [...stdout.matchAll(/^HELM_(?:REPOSITORY|CONTENT)_CACHE="(.+)"$/gm)].map(
    ([, folder = '']) => folder,
  );
  const listed = folders.map(async (folder) => {
    const names = await readdir(folder, { recursive: true }).catch(() => []);
    return names.filter((name) => /\.(tgz|chart)$/.test(name)).map((name) => join(folder, name));
  });
  return (await Promise.all(listed)).flat();
}

/** A new private folder. It goes when the cluster is closed, and also if Belay is killed. */
export async function scratchFolder(cluster: HelmCluster): Promise<string> {
  return (await cluster.helm()).scratch();
}
