import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { promisify } from 'node:util';
import { gunzip, gzipSync } from 'node:zlib';
import { BelayError, systemCodeOf } from '@belay/core';
import { readHelmignore } from './helmignore.ts';

/** What Helm loads of a chart, by path from the chart's root. */
export type ChartFiles = ReadonlyMap<string, Buffer>;

/** Helm refuses an archive that unpacks to more than 100 MiB. */
const largestChart = 128 * 2 ** 20;

/** Copies what Helm would load from a folder: links are followed, and `.helmignore` is obeyed. */
export async function copyFolder(source: string, destination: string): Promise<ChartFiles> {
  const files = new Map<string, Buffer>();
  let size = 0;
  const reading = <T>(path: string, read: (file: string) => T): T => {
    try {
      return read(join(source, path));
    } catch (cause) {
      const reason = `cannot read ${path || 'it'} (${systemCodeOf(cause)})`;
      throw doesNotLoad(reason, 'Check that it is there and readable.');
    }
  };
  const read = (path: string): Buffer => reading(path, (file) => readFileSync(file));
  const list = (path: string): string[] => reading(path, (folder) => readdirSync(folder));

  const top = list('');
  if (!top.includes('Chart.yaml')) throw doesNotLoad('Chart.yaml is missing', 'Check it with helm lint.');
  const rules = top.includes('.helmignore') ? read('.helmignore') : undefined;
  const ignores = readHelmignore(new TextDecoder().decode(rules));

  const copy = async (path: string, ancestors: readonly string[]): Promise<void> => {
    const found = reading(path, (file) => statSync(file, { bigint: true }));
    if (path !== '' && ignores(path, found.isDirectory())) return;
    if (found.isDirectory()) {
      const identity = `${found.dev} ${found.ino}`;
      if (ancestors.includes(identity))
        throw doesNotLoad(`${path} links to a folder that holds it`, 'Remove the link.');
      mkdirSync(join(destination, path));
      for (const name of list(path)) await copy(path ? `${path}/${name}` : name, [...ancestors, identity]);
      return;
    }
    if (!found.isFile()) throw doesNotLoad(`${path} is not a regular file`, 'List it in .helmignore.');
    if ((size += Number(found.size)) > largestChart)
      throw doesNotLoad(
        `with ${path}, it is larger than 128 MiB`,
        'List what it does not need in .helmignore.',
      );
    const bytes = read(path);
    writeFileSync(join(destination, path), bytes);
    // Blocking calls are several times as fast for small files, but must not starve other work.
    if (files.set(path, bytes).size % 100 === 0) await yieldToEventLoop();
  };
  await copy('', []);
  // `.helmignore` may ignore itself. It is copied anyway, so that Helm can refuse a malformed pattern.
  if (rules) writeFileSync(join(destination, '.helmignore'), rules);
  return files;
}

/** The files of a chart's archive, without the folder that holds them all. */
export async function readArchive(archive: Buffer): Promise<ChartFiles> {
  const { Parser } = await import('tar');
  const files = new Map<string, Buffer>();
  try {
    const unpacked = await promisify(gunzip)(archive, { maxOutputLength: largestChart });
    await new Promise((resolve, reject) => {
      const parser = new Parser({
        strict: true,
        onReadEntry(entry) {
          const chunks: Buffer[] = [];
          entry.on('data', (chunk: Buffer) => chunks.push(chunk));
          if (entry.type === 'Directory') return;
          // Helm takes the backslashes of an archive from Windows as slashes.
          const path = entry.path.replaceAll('\\', '/');
          entry.on('end', () => files.set(path.replace(/^[^/]*\//, ''), Buffer.concat(chunks)));
        },
      });
      parser.on('error', reject).on('end', resolve).end(unpacked);
    });
  } catch (cause) {
    throw doesNotLoad(
      'it is not a gzipped tar archive of at most 128 MiB',
      'Check it with helm lint.',
      cause,
    );
  }
  return files;
}

export async function sourceTexts(files: ChartFiles): Promise<ReadonlyMap<string, string>> {
  const all = [...(await unpackSubcharts(files))].filter(([path]) => !/(^|\/)crds\/|\.md$/.test(path));
  return new Map(all.map(([path, bytes]) => [path, bytes.toString()]));
}

/** With the files of each packed subchart in the place of its archive. */
export async function unpackSubcharts(files: ChartFiles): Promise<ChartFiles> {
  const all = new Map<string, Buffer>();
  for (const [path, bytes] of files) {
    if (!/(^|\/)charts\/[^/_.][^/]*\.tgz$/.test(path)) all.set(path, bytes);
    else
      for (const [inner, content] of await unpackSubcharts(await readArchive(bytes)))
        all.set(`${path}/${inner}`, content);
  }
  return all;
}

/** The five files that take the most room in a release's record, each with its size there. */
export function largestStoredFiles(files: ChartFiles): string[] {
  return [...files]
    .filter(([path]) => !path.startsWith('charts/'))
    .map(([path, bytes]) => ({ path, size: gzipSync(bytes.toString('base64')).length }))
    .toSorted((a, b) => b.size - a.size)
    .slice(0, 5)
    .map(({ path, size }) => `${path} (${Math.ceil(size / 1024)} KiB)`);
}

export function chartError(reason: string, remedy: string, cause?: unknown): BelayError {
  return new BelayError('InvalidChart', reason, { remedy, cause });
}

export function doesNotLoad(reason: string, remedy: string, cause?: unknown): BelayError {
  return chartError(`the chart does not load: ${reason}`, remedy, cause);
}
