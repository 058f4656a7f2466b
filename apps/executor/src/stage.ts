import { createReadStream, createWriteStream } from 'node:fs';
import { chmod, cp, lstat, mkdir, mkdtemp, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { secretVariable, type Delivery } from '@belay/pods';
import { download } from '@belay/runner/http';
import type { Artifact } from '@belay/workflow';
import { extract } from 'tar';

/** Puts input artifacts where the step's container will find them. */
export async function stage(deliveries: readonly Delivery[], signal: AbortSignal): Promise<void> {
  const readSecret = async (reference: Parameters<typeof secretVariable>[0]): Promise<string | undefined> =>
    process.env[secretVariable(reference)]?.trim();
  for (const { artifact, to } of deliveries) {
    // The path may be the root of a volume, whose parent cannot be written to.
    const home = (await isFolder(to)) ? to : dirname(to);
    await mkdir(home, { recursive: true });
    const scratch = await mkdtemp(join(home, '.belay-'));
    const file = join(scratch, 'content');
    const save = async (body: NodeJS.ReadableStream): Promise<boolean> =>
      pipeline(body, createWriteStream(file)).then(() => true);
    if (artifact.raw) await writeFile(file, artifact.raw.data);
    if (artifact.raw ?? (await download(artifact, { readSecret, signal }, save))) {
      const content =
        artifact.raw || artifact.archive?.none ? file : await unpacked(file, join(scratch, 'unpacked'));
      await setModes(content, artifact, artifact.mode);
      await (home === to
        ? cp(content, to, { recursive: true, verbatimSymlinks: true })
        : rename(content, to));
    }
    await rm(scratch, { recursive: true });
  }
}

/** As in Argo, a tarball in gzip is unpacked, and its only entry stands for it. Anything else stays as it is. */
async function unpacked(file: string, folder: string): Promise<string> {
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
  if (entries === 0 || !(await isGzip(file))) return file;
  const [only, ...more] = await readdir(folder);
  return only !== undefined && more.length === 0 ? join(folder, only) : folder;
}

async function isGzip(file: string): Promise<boolean> {
  for await (const start of createReadStream(file, { end: 1, encoding: 'hex' })) return start === '1f8b';
  return false;
}

/** The step may run as any user, so without a `mode` everyone may read and write what is its own. */
async function setModes(path: string, { recurseMode }: Artifact, mode: number | undefined): Promise<void> {
  const found = await lstat(path);
  if (found.isSymbolicLink()) return;
  if (found.isDirectory())
    for (const name of await readdir(path))
      await setModes(join(path, name), { name, recurseMode }, recurseMode ? mode : undefined);
  await chmod(path, mode ?? (found.isDirectory() || found.mode & 0o100 ? 0o777 : 0o666));
}

async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() ?? false;
}
