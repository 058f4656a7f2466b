import { existsSync, mkdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { scratchFolder } from '../belay.fixture.ts';
import { descendantsOf } from '../process-tree.ts';
import { planCgroups } from './cgroups.ts';
import { busyboxImage, startNodeCluster, type NodeCluster } from './cluster.ts';

const machineState = () =>
  ['self/mountinfo', 'sys/kernel/hostname', 'sys/kernel/panic', 'sys/vm/overcommit_memory'].map((path) =>
    readFileSync(`/proc/${path}`, 'utf8'),
  );

let cluster: NodeCluster;
let before: string[];
beforeAll(async () => {
  before = machineState();
  cluster = await startNodeCluster();
});
afterAll(() => cluster?.stop());

const kubectl = (line: string, ...more: string[]) => cluster.kubectl([...line.split(' '), ...more]);

test('a pod of an imported image serves another through a Service', async () => {
  const folder = scratchFolder();
  await cp(join(cluster.folder, 'busybox/bin/busybox'), join(folder, 'httpd'));
  mkdirSync(join(folder, 'site'));
  writeFileSync(join(folder, 'site/index.html'), 'hello from a pod\n');
  const config = { Entrypoint: ['/httpd', '-f', '-h', '/site'] };
  await cluster.importImage({ name: 'localhost/site:1', folder, config });

  await kubectl('run site --image=localhost/site:1 --port=80 --expose');
  const address = await kubectl('get service site -o jsonpath={.spec.clusterIP}');
  await kubectl(
    `run visitor --image=${busyboxImage} --restart=Never -- sh -c`,
    `until wget -q -O - ${address} 2>/dev/null; do sleep 1; done`,
  );
  await kubectl('wait pod/visitor --for=jsonpath={.status.phase}=Succeeded --timeout=3m');
  expect(await kubectl('logs visitor')).toBe('hello from a pod\n');
});

test('pods and data outlast the API server', async () => {
  await kubectl(`run sleeper --image=${busyboxImage}`);
  await kubectl('wait pod/sleeper --for=condition=Ready --timeout=3m');
  await kubectl('exec sleeper -- touch /tmp/mark');

  await cluster.killApiServer();
  await expect(kubectl('get pods')).rejects.toThrow(/refused/);
  await cluster.startApiServer();
  expect(await kubectl('exec sleeper -- ls /tmp')).toBe('mark\n');
});

test('it has no route out, and leaves nothing behind', async () => {
  expect(await cluster.run(['ip', 'route', 'show', 'default'])).toBe('');
  expect((await cluster.run(['readlink', '/proc/self/ns/net'])).trim()).not.toBe(
    readlinkSync('/proc/self/ns/net'),
  );
  expect(machineState()).toEqual(before);
  const processes = descendantsOf(process.pid);
  expect(processes.map(({ argv }) => argv.join(' '))).toContain('sleep 3650d');
  const paths = [cluster.folder, ...planCgroups(basename(cluster.folder)).roots];
  expect(paths.filter(existsSync)).toEqual(paths);

  await cluster.stop();
  expect(paths.filter(existsSync)).toEqual([]);
  await expect
    .poll(() => processes.filter(({ pid }) => existsSync(`/proc/${pid}`)), { timeout: 60_000 })
    .toEqual([]);
  expect(() => cluster.start(['true'])).toThrow('the cluster has been stopped');
});
