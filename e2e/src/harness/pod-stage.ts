import { cp } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pathIn } from './stage.ts';
import type { NodeCluster } from './node/cluster.ts';
import { pathOf } from './node/requirements.ts';

export const executorImage = 'localhost/executor:1';

export async function installCrds(cluster: NodeCluster): Promise<void> {
  await cluster.kubectl(['apply', '-f', pathIn('controller', 'chart/crds')]);
  await cluster.kubectl(['wait', 'crd', '--all', '--for=condition=Established', '--timeout=5m']);
}

/** The built executor on this Node, without Helm. It takes seconds, where the real Dockerfile takes far longer. */
export async function importExecutor(cluster: NodeCluster): Promise<void> {
  const folder = join(cluster.folder, 'executor-image');
  const copy = (from: string, to = from): Promise<void> =>
    cp(from, join(folder, to), { dereference: true, recursive: true });
  for (const library of (await cluster.run(['ldd', process.execPath])).match(/\/\S+/g) ?? [])
    await copy(library);
  await copy(process.execPath);
  await copy(pathOf('busybox') ?? 'busybox', '/opt/belay/busybox');
  const app = dirname(pathIn('executor', 'package.json'));
  for (const part of ['package.json', 'bin', 'dist']) await copy(join(app, part), join('/app', part));
  await cluster.run(['chmod', '-R', 'a+rX', folder]);
  const config = { Entrypoint: [process.execPath, '/app/bin/belay-executor.js'], User: '65532:65532' };
  await cluster.importImage({ name: executorImage, folder, config });
}
