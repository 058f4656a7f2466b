import { createHash } from 'node:crypto';
import { chmod, copyFile, cp, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringifyJson, type JsonObject } from '@belay/core';
import { outputOf, startCommand } from '../command.ts';
import type { NodeContainer } from './container.ts';
import { pathOf } from './requirements.ts';

/** On every node. With no command it sleeps, so it also serves as the pause image. */
export const busyboxImage = 'localhost/busybox:1';

export interface Image {
  /** With a registry and a tag other than `latest`, or the kubelet would try to pull it. */
  readonly name: string;
  /** Its whole file system. */
  readonly folder: string;
  /** Fields of an OCI image's `config`, such as `Entrypoint` and `User`. */
  readonly config?: JsonObject | undefined;
}

/** Copies a file or folder of this machine into an image's folder, by default to the same path. */
export function copyInto(folder: string, from: string, to = from): Promise<void> {
  return cp(from, join(folder, to), { dereference: true, recursive: true });
}

/** The same for a program, with the shared libraries that it needs. */
export async function copyProgram(folder: string, program: string, to = program): Promise<void> {
  await copyInto(folder, program, to);
  const libraries = (await outputOf(startCommand(['ldd', program]))).match(/\/\S+/g) ?? [];
  for (const library of libraries) await copyInto(folder, library);
}

/** Packs the folder as an OCI image of one layer, and hands that to containerd. */
export async function importImage(container: NodeContainer, { name, folder, config }: Image): Promise<void> {
  const scratch = await mkdtemp(join(container.folder, 'image-'));
  const [layout, archive] = [join(scratch, 'layout'), join(scratch, 'archive.tar')];
  await mkdir(join(layout, 'blobs/sha256'), { recursive: true });
  const pack = (from: string): Promise<string> =>
    container.run(['tar', '--create', `--file=${archive}`, `--directory=${from}`, '.']);
  const store = async (type: string, content: Buffer | JsonObject): Promise<JsonObject> => {
    const bytes = Buffer.isBuffer(content) ? content : Buffer.from(stringifyJson(content));
    const hash = createHash('sha256').update(bytes).digest('hex');
    await writeFile(join(layout, 'blobs/sha256', hash), bytes);
    return { mediaType: `application/vnd.oci.image.${type}`, digest: `sha256:${hash}`, size: bytes.length };
  };

  await pack(folder);
  const layer = await store('layer.v1.tar', await readFile(archive));
  const manifest = await store('manifest.v1+json', {
    schemaVersion: 2,
    layers: [layer],
    config: await store('config.v1+json', {
      os: 'linux',
      architecture: process.arch === 'x64' ? 'amd64' : process.arch,
      rootfs: { type: 'layers', diff_ids: [layer.digest ?? null] },
      config: { Env: ['PATH=/usr/local/bin:/usr/bin:/bin'], ...config },
    }),
  });
  const manifests = [{ ...manifest, annotations: { 'io.containerd.image.name': name } }];
  await writeFile(join(layout, 'index.json'), stringifyJson({ schemaVersion: 2, manifests }));
  await writeFile(join(layout, 'oci-layout'), stringifyJson({ imageLayoutVersion: '1.0.0' }));
  await pack(layout);
  await importArchive(container, archive);
  await rm(scratch, { recursive: true });
}

export async function importArchive(container: NodeContainer, path: string): Promise<void> {
  await container.run(['ctr', '--namespace=k8s.io', 'images', 'import', path]);
}

export async function importBusybox(container: NodeContainer): Promise<void> {
  const folder = join(container.folder, 'busybox');
  await mkdir(join(folder, 'bin'), { recursive: true });
  await mkdir(join(folder, 'tmp'));
  await chmod(join(folder, 'tmp'), 0o1777);
  await copyFile(pathOf('busybox') ?? 'busybox', join(folder, 'bin/busybox'));
  for (const applet of (await container.run(['busybox', '--list'])).trim().split('\n'))
    if (applet !== 'busybox') await symlink('busybox', join(folder, 'bin', applet));
  await importImage(container, { name: busyboxImage, folder, config: { Cmd: ['sleep', '3650d'] } });
}
