import { chmod, copyFile, mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { installPackages } from '@belay/sandbox';
import { outputOf, startCommand } from '../command.ts';
import { pathOf } from '../node/requirements.ts';

/** Stands in for Node's image: this process's Node and its libraries, with no shell. */
export async function writeNodeRoot(root: string): Promise<void> {
  await copyExecutable(process.execPath, join(root, 'usr/local/bin/node'));
  const linked = await outputOf(startCommand(['ldd', process.execPath]));
  for (const [, arrow, path = ''] of linked.matchAll(/(=> )?(\/\S+) \(0x/g)) {
    // The dynamic loader must keep its path. It looks for the other libraries in /usr/lib, wherever this machine has them.
    await copyExecutable(path, join(root, arrow ? join('usr/lib', basename(path)) : path));
  }
  for (const [, loader = '', path = ''] of linked.matchAll(/(\/\S+) => (\/\S+)/g))
    await copyExecutable(path, join(root, loader));
  await mkdir(join(root, 'tmp'));
  await chmod(join(root, 'tmp'), 0o1777);
}

/** Stands in for the stage of the executor's Dockerfile that downloads. */
export async function writeToolsRoot(root: string): Promise<void> {
  const busybox = pathOf('busybox');
  const isStatic = busybox !== undefined && (await startCommand(['ldd', busybox]).ended).status !== 0;
  if (!isStatic) throw new Error('The executor image needs a static busybox: apt-get install busybox-static');
  await copyExecutable(busybox, join(root, 'usr/bin/busybox'));
  await copyExecutable(
    join(await installPackages(['kubernetes-helm=4.2.0']), 'helm'),
    join(root, 'usr/bin/helm'),
  );
  await mkdir(join(root, 'etc/ssl/certs'), { recursive: true });
  await writeFile(join(root, 'etc/ssl/certs/ca-certificates.crt'), `${rootCertificates.join('\n')}\n`);
}

async function copyExecutable(program: string, path: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await copyFile(program, path);
  await chmod(path, 0o755);
}
