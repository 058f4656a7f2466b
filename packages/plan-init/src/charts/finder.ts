// Where a deployed release's chart may have come from.
import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import {
  cachedArchives,
  chartsInRepositories,
  scratchFolder,
  withoutCredentials,
  type HelmCluster,
  type Revision,
} from '@belay/helm-recovery';
import type { ChartSource } from '../draft.ts';
import { chartPathsUnder, chartsAt, type LocalChart } from './local.ts';
import { chartIdOf, storedFiles, type ChartId } from './stored.ts';

/** The sources that have a chart of that revision's name and version, the most useful first. */
export type ChartFinder = (revision: Revision) => AsyncGenerator<ChartSource>;

/** Each place is searched once, and only when those before it have not sufficed. */
export function chartFinder(
  cluster: HelmCluster,
  wanted: readonly ChartId[],
  folders: readonly string[],
): ChartFinder {
  const under = (roots: readonly string[]): (() => Promise<LocalChart[]>) =>
    once(async () =>
      chartsAt((await Promise.all(roots.map((root) => chartPathsUnder(resolve(root))))).flat(), wanted),
    );
  const [inFolders, inWorkingFolder] = [under(folders), under(['.'])];
  const inRepositories = once(() =>
    chartsInRepositories(
      cluster,
      wanted.map(({ name }) => name),
    ),
  );
  const inCache = once(async () => chartsAt(await cachedArchives(cluster), wanted));

  return async function* (revision) {
    const id = chartIdOf(revision);
    if (id === undefined) return;
    const matches = ({ name, version }: LocalChart): boolean => name === id.name && version === id.version;
    for (const { path } of (await inFolders()).filter(matches)) yield { kind: 'local', chart: path };
    for (const { reference, version, url } of await inRepositories()) {
      const [repository, name] = reference.split('/');
      const comment = `helm repo add ${repository} ${withoutCredentials(url)}`;
      if (name === id.name && version === id.version)
        yield { kind: 'remote', chart: reference, version, comment };
    }
    for (const { path } of (await inWorkingFolder()).filter(matches)) yield { kind: 'local', chart: path };

    const copyOf = (chart: string, place: string): ChartSource => ({
      kind: 'copy',
      chart,
      comment: `A copy of ${id.name} ${id.version} from ${place}. For other versions, give its source: 'chart', 'repo' and 'version'.`,
    });
    for (const { path } of (await inCache()).filter(matches)) {
      const copy = join(await scratchFolder(cluster), 'chart.tgz');
      await copyFile(path, copy);
      yield copyOf(copy, "Helm's cache");
    }
    const files = storedFiles(revision);
    if (files === undefined) return;
    const folder = await scratchFolder(cluster);
    for (const [path, bytes] of files) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), bytes);
    }
    yield copyOf(folder, "the release's record");
  };
}

function once<T>(start: () => Promise<T>): () => Promise<T> {
  let started: Promise<T> | undefined;
  return () => (started ??= start());
}
