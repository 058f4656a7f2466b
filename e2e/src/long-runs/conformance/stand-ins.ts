// No registry can be reached from the node, so the images that workflows name are replaced by local ones.
import { existsSync } from 'node:fs';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { entriesOf, isJsonObject, type Json } from '@belay/core';
import type { NodeCluster } from '../../harness/node/cluster.ts';
import { copyInto, copyProgram } from '../../harness/node/images.ts';

const [toolbox, argosay] = ['localhost/toolbox:1', 'localhost/argosay:1'];
const python = '/usr/bin/python3';

/** For the controller's `images` setting. */
export const commands = { [argosay]: { entrypoint: ['/argosay'] } };

/** What Argo's examples ask of argoproj/argosay:v2. */
const argosayScript = `#!/bin/sh
set -e
[ $# -gt 0 ] || set -- echo
case $1-$# in
  echo-1) echo hello argo ;;
  echo-2) echo "$2" ;;
  echo-*) mkdir -p "$(dirname "$3")" && echo "$2" >"$3" ;;
  assert_contains-*) grep -F "$3" "$2" ;;
  *) "$@" ;;
esac
`;

/** Busybox, with this machine's bash, Node and Python. */
export async function importStandIns(cluster: NodeCluster): Promise<void> {
  const folder = join(cluster.folder, 'toolbox');
  await cluster.run(['cp', '--archive', join(cluster.folder, 'busybox'), folder]);
  await mkdir(join(folder, 'usr/bin'), { recursive: true });
  const programs = {
    bash: '/bin/bash',
    node: process.execPath,
    ...(existsSync(python) && { python3: python }),
  };
  for (const [name, program] of Object.entries(programs))
    await copyProgram(folder, program, `/usr/bin/${name}`);
  if (existsSync(python)) {
    const library = (
      await cluster.run([python, '-c', 'import os; print(os.path.dirname(os.__file__))'])
    ).trim();
    await mkdir(join(folder, dirname(library)), { recursive: true });
    await cluster.run(['cp', '--archive', library, join(folder, library)]);
  }
  await copyInto(folder, '/etc/os-release');
  for (const [link, target] of Object.entries({ python: 'python3', env: '/bin/env' }))
    await symlink(target, join(folder, 'usr/bin', link));
  await writeFile(join(folder, 'usr/bin/cowsay'), '#!/bin/sh\necho "$@"\n', { mode: 0o755 });
  await writeFile(join(folder, 'argosay'), argosayScript, { mode: 0o755 });
  await cluster.importImage({ name: toolbox, folder });
  await cluster.importImage({ name: argosay, folder, config: { Entrypoint: ['/argosay'] } });
}

/** The document with every image replaced, those in a resource step's manifest too. */
export function withStandIns(value: Json, key = ''): Json {
  const standIn = (image: string): string => (image.includes('argosay:v2') ? argosay : toolbox);
  if (key === 'withItems') return value;
  if (Array.isArray(value)) return value.map((item) => withStandIns(item));
  if (isJsonObject(value))
    return Object.fromEntries(entriesOf(value).map(([field, item]) => [field, withStandIns(item, field)]));
  if (typeof value !== 'string') return value;
  if (key === 'manifest') return value.replace(/(?<=^[ -]*image: ).*/gm, standIn);
  return key === 'image' ? standIn(value) : value;
}
