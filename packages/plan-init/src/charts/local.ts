// Finds charts on this machine.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { mapConcurrently, parseYaml, readTextFile, textAt } from '@belay/core';
import { readArchive } from '@belay/helm-recovery';
import type { ChartId } from './stored.ts';

export interface LocalChart extends ChartId {
  readonly path: string;
}

/** Enough for a repository's layout, and little enough for a home folder. */
export const searchDepth = 4;

/** The charts' folders and archives at or under this one. A chart's subcharts and hidden folders are left out. */
export async function chartPathsUnder(folder: string, depth = searchDepth): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  if (entries.some(({ name }) => name === 'Chart.yaml')) return [folder];
  const found: string[] = [];
  for (const entry of entries.filter(({ name }) => !/^\.|^node_modules$|\.private$/.test(name))) {
    const path = join(folder, entry.name);
    if (entry.name.endsWith('.tgz')) found.push(path);
    else if (depth > 0 && !entry.isFile()) found.push(...(await chartPathsUnder(path, depth - 1)));
  }
  return found.toSorted();
}

/** Those of the paths that hold one of the wanted charts. */
export async function chartsAt(paths: readonly string[], wanted: readonly ChartId[]): Promise<LocalChart[]> {
  // Helm names an archive after its chart, except in the cache of Helm 4.
  const mayMatch = (path: string): boolean =>
    !path.endsWith('.tgz') || wanted.some(({ name }) => path.includes(name));
  const charts = await mapConcurrently(paths.filter(mayMatch), 4, async (path) => {
    const id = await idAt(path).catch(() => undefined);
    return id ? [{ ...id, path }] : [];
  });
  return charts.flat();
}

async function idAt(path: string): Promise<ChartId> {
  const text = /\.(tgz|chart)$/.test(path)
    ? new TextDecoder().decode((await readArchive(await readFile(path))).get('Chart.yaml'))
    : await readTextFile(join(path, 'Chart.yaml'));
  const metadata = parseYaml(text)[0]?.value;
  return { name: textAt(metadata, 'name') ?? '', version: textAt(metadata, 'version') ?? '' };
}
