import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { allEnded, outputOf, startCommand } from '../command.ts';
import { pathOf } from '../node/requirements.ts';
import { writeNodeRoot, writeToolsRoot } from './bases.ts';

export const apps = ['controller', 'executor'] as const;
type App = (typeof apps)[number];

export function imageOf(app: App): string {
  return `localhost/belay-${app}:dev`;
}

export function archiveOf(root: string, app: App): string {
  return join(root, `dist/images/belay-${app}.tar`);
}

/** Builds each app's Dockerfile from its bundle, on bases made of this machine's programs. Pulls nothing. */
export async function buildImages(root: string): Promise<void> {
  if (pathOf('buildah') === undefined) throw new Error('The images need buildah: apt-get install buildah');
  const scratch = await mkdtemp(join(tmpdir(), 'belay-images-'));
  // A temporary image store leaves the user's untouched, and vfs works on every file system.
  const store = [`--root=${scratch}/store`, `--runroot=${scratch}/run`, '--storage-driver=vfs'];
  const buildah = async (...args: string[]): Promise<string> =>
    (
      await outputOf(startCommand(['buildah', ...store, ...args], { env: { BUILDAH_ISOLATION: 'chroot' } }))
    ).trim();

  const base = async (name: string, writeRoot: (folder: string) => Promise<void>): Promise<string> => {
    await writeRoot(join(scratch, name));
    const container = await buildah('from', `--name=${name}`, 'scratch');
    await buildah('copy', '--quiet', container, join(scratch, name), '/');
    await buildah('config', '--env=PATH=/usr/local/bin:/usr/bin:/bin', container);
    await buildah('commit', '--quiet', '--rm', container, `localhost/${name}`);
    return `localhost/${name}`;
  };

  try {
    const [node, tools] = await allEnded([base('node', writeNodeRoot), base('tools', writeToolsRoot)]);
    await mkdir(join(root, 'dist/images'), { recursive: true });
    await allEnded(
      apps.map(async (app) => {
        const partial = `${archiveOf(root, app)}.partial`;
        await rm(partial, { force: true });
        await buildah(
          'build',
          '--pull=never',
          `--build-arg=BASE=${node}`,
          `--build-arg=TOOLS=${tools}`,
          `--file=${join(root, 'apps', app, 'Dockerfile')}`,
          `--tag=docker-archive:${partial}:${imageOf(app)}`,
          root,
        );
        await rename(partial, archiveOf(root, app));
      }),
    );
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
