import { chmod, copyFile, mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { installPackages } from '@belay/sandbox';
import { outputOf, startCommand } from '../command.ts';
import { pathOf } from '../node/requirements.ts';

/** Stands in for Node's image: this process's Node and its libraries, with no shell. */
export async function layOutNode(root: string): Promise<void> {
  await place(process.execPath, join(root, 'usr/local/bin/node'));
  const linked = await outputOf(startCommand(['ldd', process.execPath]));
  for (const [, arrow, path = ''] of linked.matchAll(/(=> )?(\/\S+) \(0x/g)) {
    // The program names its loader by path. That looks in /usr/lib for the rest, wherever they are here.
    await place(path, join(root, arrow ? join('usr/lib', basename(path)) : path));
  }
  for (const [, loader = '', path = ''] of linked.matchAll(/(\/\S+) => (\/\S+)/g))
    await place(path, join(root, loader));
  await mkdir(join(root, 'tmp'));
  await chmod(join(root, 'tmp'), 0o1777);
}

/** Stands in for the stage of the executor's Dockerfile that downloads. */
export async function layOutTools(root: string): Promise<void> {
  const busybox = pathOf('busybox');
  const isStatic = busybox !== undefined && (await startCommand(['ldd', busybox]).ended).status !== 0;
  if (!isStatic) throw new Error('The executor image needs a static busybox: apt-get install busybox-static');
  await place(busybox, join(root, 'usr/bin/busybox'));
  await place(join(await installPackages(['kubernetes-helm=4.2.0']), 'helm'), join(root, 'usr/bin/helm'));
  await mkdir(join(root, 'etc/ssl/certs'), { recursive: true });
  await writeFile(join(root, 'etc/ssl/certs/ca-certificates.crt'), `${rootCertificates.join('\n')}\n`);
}

async function place(program: string, path: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await copyFile(program, path);
  await chmod(path, 0o755);
}
