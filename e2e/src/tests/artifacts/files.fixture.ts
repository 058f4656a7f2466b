import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import { loadArtifact, PathMissing, saveArtifact } from '@belay/artifacts';
import { afterAll } from 'vitest';
import { azureKey, storeLogin } from '../../harness/object-stores.ts';

const root = mkdtempSync(join(tmpdir(), 'belay-artifacts-'));
afterAll(() => rmSync(root, { recursive: true, force: true }));

export const newFolder = () => mkdtempSync(join(root, 'each-'));

export function folderOf(files: Record<string, string | Buffer>) {
  const folder = newFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Each file's text, and each link's target, by its path. */
export function contentsOf(folder = '') {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter(
    (entry) => !entry.isDirectory(),
  );
  return Object.fromEntries(
    entries.map((entry) => {
      const path = join(entry.parentPath, entry.name);
      return [
        relative(folder, path),
        entry.isFile() ? readFileSync(path, 'utf8') : `-> ${readlinkSync(path)}`,
      ];
    }),
  );
}

/** Packs as the wrapper does. */
export async function* source(path: string) {
  if (!existsSync(path)) throw new PathMissing(path);
  const tar = spawn('busybox', ['tar', '-c', '-C', dirname(path), basename(path)]);
  const exited = once(tar, 'exit');
  yield* tar.stdout;
  if ((await exited)[0] !== 0) throw new Error('tar failed');
}

export const secrets: Record<string, string> = {
  ...storeLogin,
  azure: `${azureKey}\n`,
  wrong: 'wrong-password',
};
export const access = {
  readSecret: async ({ key }) => Buffer.from(secrets[key] ?? ''),
  signal: new AbortController().signal,
};

export const save = (artifact, options = {}, local?) =>
  saveArtifact(
    { name: 'a', ...artifact },
    { source, owner: 'mine', isRepeated: true, onWarning() {}, ...options },
    { ...access, local },
  );
export const load = (artifact, local?) =>
  loadArtifact({ name: 'a', ...artifact }, { scratch: newFolder() }, { ...access, local });
