import { join } from 'node:path';
import { appPath } from '../paths.ts';
import type { NodeCluster } from './cluster.ts';
import { copyInto, copyProgram } from './images.ts';
import { pathOf } from './requirements.ts';

export const executorImage = 'localhost/executor:1';

/**
 * Imports an image of the built executor on this process's Node, which is far faster than its Dockerfile. It has no Helm,
 * unless that is among `more`: files of this machine, by their paths in the image. `app` is the folder of another build.
 */
export async function importExecutor(
  cluster: NodeCluster,
  more: Readonly<Record<string, string>> = {},
  { name = executorImage, app = appPath('executor', '.') } = {},
): Promise<void> {
  const folder = join(cluster.folder, encodeURIComponent(name));
  await copyProgram(folder, process.execPath);
  await copyProgram(folder, pathOf('git') ?? 'git', '/usr/bin/git');
  await copyInto(folder, pathOf('busybox') ?? 'busybox', '/opt/belay/busybox');
  for (const part of ['package.json', 'bin', 'dist'])
    await copyInto(folder, join(app, part), join('/app', part));
  for (const [to, from] of Object.entries(more)) await copyInto(folder, from, to);
  await cluster.run(['chmod', '-R', 'a+rX', folder]);
  const config = { Entrypoint: [process.execPath, '/app/bin/belay-executor.js'], User: '65532:65532' };
  await cluster.importImage({ name, folder, config });
}
