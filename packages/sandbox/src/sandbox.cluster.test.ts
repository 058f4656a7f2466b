import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { KubeClient, loadAccess } from '@belay/kube';
import { build } from 'esbuild';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { folderWith } from './folder.fixture.ts';
import { startSandbox } from './index.ts';

const poll = { timeout: 60_000 };

/** A process may end while it is looked at. */
function linkAt(path: string) {
  try {
    return readlinkSync(path);
  } catch {
    return '';
  }
}

function processesIn(folder: string) {
  return readdirSync('/proc').filter(
    (pid) => /^\d+$/.test(pid) && linkAt(`/proc/${pid}/cwd`).startsWith(folder),
  );
}

/** The TCP addresses on which a process listens, in the kernel's hexadecimal. */
function listenersOf(pid: string) {
  const sockets = readdirSync(`/proc/${pid}/fd`).map((fd) => linkAt(`/proc/${pid}/fd/${fd}`));
  return ['/proc/net/tcp', '/proc/net/tcp6']
    .filter((table) => existsSync(table))
    .flatMap((table) => readFileSync(table, 'utf8').split('\n'))
    .map((line) => line.trim().split(/ +/))
    .filter((cells) => cells[3] === '0A' && sockets.includes(`socket:[${cells[9]}]`))
    .map((cells) => cells[1]?.split(':')[0]);
}

/** Stand-ins that never get ready, and a temporary folder that only their sandbox uses. */
function stalled(apiServer = 'exec sleep 1000') {
  const assets = folderWith({ etcd: 'exec sleep 1000', 'kube-apiserver': apiServer });
  const TMPDIR = folderWith();
  vi.stubEnv('TMPDIR', TMPDIR);
  onTestFinished(() => void vi.unstubAllEnvs());
  return {
    env: { KUBEBUILDER_ASSETS: assets, TMPDIR },
    remains: () => [...processesIn(TMPDIR), ...readdirSync(TMPDIR)],
  };
}

test('the only open port is on loopback, it lets no stranger in, and the files are private', async () => {
  const folder = dirname(inject('kubeconfig'));
  const pids = processesIn(folder);
  expect(pids.map((pid) => basename(linkAt(`/proc/${pid}/exe`)))).toEqual(
    expect.arrayContaining(['etcd', 'kube-apiserver']),
  );
  expect([...new Set(pids.flatMap(listenersOf))]).toEqual(['0100007F']);
  expect(statSync(folder).mode & 0o077).toBe(0);

  const access = await loadAccess({ kubeconfig: inject('kubeconfig') });
  const stranger = new KubeClient({ ...access, obtainCredential: async () => ({}) });
  onTestFinished(() => stranger.close());
  await expect(stranger.request({ path: '/api/v1/secrets' })).rejects.toMatchObject({ status: 403 });
});

test('kubectl works as soon as it has started, and stop leaves nothing', async () => {
  const sandbox = await startSandbox();
  onTestFinished(() => sandbox.stop());
  const folder = dirname(sandbox.kubeconfig);
  const flags = ['--kubeconfig', sandbox.kubeconfig, '--cache-dir', join(folder, 'cache')];
  const said = execFileSync(inject('kubectl'), [...flags, 'run', 'a', '--image=a'], { encoding: 'utf8' });
  expect(said).toBe('pod/a created\n');
  await sandbox.stop();
  expect([existsSync(folder), processesIn(folder)]).toEqual([false, []]);
});

test('nothing outlives an owner whose whole process group is killed', async () => {
  const outfile = join(folderWith(), 'main.mjs');
  await build({
    stdin: {
      contents: "import { startSandbox } from './index.ts'; await startSandbox();",
      resolveDir: import.meta.dirname,
    },
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    conditions: ['@belay/source'],
    external: ['./auth-provider.ts', '*-proxy-agent'],
  });
  const { env, remains } = stalled();
  const owner = spawn(process.execPath, [outfile], { env, detached: true, stdio: 'ignore' });
  onTestFinished(() => void owner.kill('SIGKILL'));
  await expect.poll(() => processesIn(env.TMPDIR), poll).toHaveLength(2);
  process.kill(-Number(owner.pid), 'SIGKILL');
  await once(owner, 'exit');
  await expect.poll(remains, poll).toEqual([]);
});

test('a program that ends early is quoted, and leaves nothing', async () => {
  const { env, remains } = stalled('echo unknown flag >&2; exit 1');
  await expect(startSandbox({ env })).rejects.toThrow(
    /kube-apiserver: it ended early, saying:\nunknown flag/,
  );
  expect(remains()).toEqual([]);
});

test('an interrupted start leaves nothing', async () => {
  const { env, remains } = stalled();
  const stop = new AbortController();
  const starting = startSandbox({ env, signal: stop.signal });
  await expect.poll(() => processesIn(env.TMPDIR), poll).toHaveLength(2);
  stop.abort('why');
  await expect(starting).rejects.toBe('why');
  expect(remains()).toEqual([]);
});
