import { createReadStream } from 'node:fs';
import { chmod, cp, lstat, mkdir, mkdtemp, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { BelayError, messageOf } from '@belay/core';
import { readStagedArtifacts, secretVariable, type StagedArtifact, type TaskReport } from '@belay/pods';
import { download } from '@belay/runner/http';
import type { KeyRef } from '@belay/workflow';
import { extract } from 'tar';

/** Writes the pod's input artifacts where the step's container will find them. */
export async function stage(env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<TaskReport> {
  const readSecret = async (key: KeyRef): Promise<string | undefined> => env[secretVariable(key)]?.trim();
  for (const staged of readStagedArtifacts(env)) {
    await stageArtifact(staged, { readSecret, signal }).catch((error: unknown) => {
      if (error instanceof BelayError) throw error;
      throw new BelayError('RequestFailed', `cannot put an artifact in its place: ${messageOf(error)}`);
    });
  }
  return { phase: 'Succeeded' };
}

async function stageArtifact(
  { artifact, to }: StagedArtifact,
  options: Parameters<typeof download>[1],
): Promise<void> {
  const { raw, archive, mode, recurseMode } = artifact;
  // `to` may be the root of a volume, whose parent cannot be written to.
  const isFolder = (await stat(to).catch(() => undefined))?.isDirectory();
  const parent = isFolder ? to : dirname(to);
  await mkdir(parent, { recursive: true });
  const scratch = await mkdtemp(join(parent, '.belay-'));
  const file = join(scratch, 'content');
  if (raw) await writeFile(file, raw.data);
  if (raw ?? (await download(artifact, options, (body) => writeFile(file, body).then(() => true)))) {
    const content = raw || archive?.none ? file : await unpack(file, join(scratch, 'unpacked'));
    await setModes(content, mode, recurseMode);
    await (isFolder ? cp(content, to, { recursive: true, verbatimSymlinks: true }) : rename(content, to));
  }
  await rm(scratch, { recursive: true });
}

/** As in Argo, unpacks a gzipped tarball, and returns its only entry or else the folder. Any other file is returned as it is. */
async function unpack(file: string, folder: string): Promise<string> {
  if (!(await isGzip(file))) return file;
  await mkdir(folder);
  let entries = 0;
  try {
    await extract({
      file,
      cwd: folder,
      gzip: true,
      strict: true,
      preserveOwner: false,
      chmod: true,
      processUmask: 0,
      onReadEntry: () => entries++,
    });
  } catch (error) {
    if (entries > 0) throw error;
  }
  if (entries === 0) return file;
  const [only, ...more] = await readdir(folder);
  return only !== undefined && more.length === 0 ? join(folder, only) : folder;
}

async function isGzip(file: string): Promise<boolean> {
  for await (const start of createReadStream(file, { end: 1, encoding: 'hex' })) return start === '1f8b';
  return false;
}

/** The step may run as any user, so without a `mode` everyone may read and write the artifact. */
async function setModes(path: string, mode: number | undefined, recurseMode = false): Promise<void> {
  const found = await lstat(path);
  if (found.isSymbolicLink()) return;
  const children = found.isDirectory() ? await readdir(path) : [];
  for (const name of children) await setModes(join(path, name), recurseMode ? mode : undefined, recurseMode);
  await chmod(path, mode ?? (found.isDirectory() || found.mode & 0o100 ? 0o777 : 0o666));
}
