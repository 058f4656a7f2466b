import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { KubeClient, loadAccess, type ApiRequest } from '@belay/kube';
import { expect, inject, vi, type TestContext } from 'vitest';
import { launcher, start, uniqueName, type Launch } from '../../harness/belay.fixture.ts';
import type { HelmMajor } from '../../harness/helm.ts';
import { writeChart } from './chart.fixture.ts';

export type Site = Awaited<ReturnType<typeof openSite>>;

export function eventually<T>(check: () => T | Promise<T>) {
  return vi.waitFor(check, { timeout: 60_000, interval: 100 });
}

/** Shows all that the program said when its status is not this one. */
export async function expectExit<T extends { status: number | null; stdout: string; stderr: string }>(
  status: number,
  ended: Promise<T>,
) {
  const result = await ended;
  expect(result.status, result.stderr + result.stdout).toBe(status);
  return result;
}

/** A namespace of its own for the release `web`, with one Helm and its own home. Safe in concurrent tests. */
export async function openSite(
  { onTestFinished }: TestContext,
  major: HelmMajor,
  { kubeconfig = inject('kubeconfig'), driver = 'secret' } = {},
) {
  // Without one, the client would fall back on the developer's own cluster.
  expect(kubeconfig, 'the global setup provides a kubeconfig').toBeTypeOf('string');
  const namespace = uniqueName('helm');
  const folder = mkdtempSync(join(tmpdir(), 'belay-test-'));
  const client = new KubeClient(await loadAccess({ kubeconfig }));
  const children: ReturnType<typeof start>['child'][] = [];
  onTestFinished(() => {
    for (const child of children) child.kill('SIGKILL');
    client.close();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });

  const path = (name: string) => join(folder, name);
  const file = (name: string, content: string, mode = 0o600) => {
    writeFileSync(path(name), content, { mode });
    return path(name);
  };
  const realHelm = join(inject('helm')[major], 'helm');
  for (const name of ['bin', 'tmp']) mkdirSync(path(name));
  const spy = `#!/bin/sh\nprintf '%s\\n' "$$ $*" >> '${file('calls', '')}'\nexec '${realHelm}' "$@"\n`;
  file('bin/helm', spy, 0o700);
  const env = {
    ...Object.fromEntries(
      Object.keys(process.env).flatMap((name) => (name.startsWith('HELM_') ? [[name]] : [])),
    ),
    PATH: path('bin') + delimiter + process.env.PATH,
    TMPDIR: path('tmp'),
    BELAY_BACKUP_DIR: path('backups'),
    KUBECACHEDIR: `${kubeconfig}.cache`,
    DOCKER_CONFIG: path('docker'),
    HELM_CACHE_HOME: path('cache'),
    HELM_CONFIG_HOME: path('config'),
    HELM_DATA_HOME: path('data'),
    HELM_DRIVER: driver,
    HELM_NAMESPACE: namespace,
  };
  const launch = (program: string, args: readonly string[], more: Launch = {}) => {
    const running = start(program, args, { kubeconfig, cwd: folder, ...more, env: { ...env, ...more.env } });
    children.push(running.child);
    return running;
  };
  const startBelay = (args: readonly string[], more?: Launch) =>
    launch(process.execPath, [launcher, ...args], more);
  const chart = writeChart(path('chart'));

  /** `objects` is a resource such as `secrets/x` or `batch/v1:jobs`, in this namespace, or else a whole path. */
  const api = async (objects: string, request: Partial<ApiRequest> = {}) => {
    const [resource, group] = objects.split(':').toReversed();
    const inNamespace = `${group ? `/apis/${group}` : '/api/v1'}/namespaces/${namespace}/${resource}`;
    return Object(
      await client.request({ ...request, path: objects.startsWith('/') ? objects : inNamespace }),
    );
  };
  const create = (objects: string, body: ApiRequest['body']) => api(objects, { method: 'POST', body });
  const patch = (object: string, body: ApiRequest['body']) =>
    api(object, { method: 'PATCH', contentType: 'application/merge-patch+json', body });
  await create('/api/v1/namespaces', { metadata: { name: namespace } });

  const recordPath = (revision: number) => `${driver}s/sh.helm.release.v1.web.v${revision}`;
  const bodyOf = ({ data }: { data: { release: string } }) => {
    const text = driver === 'secret' ? atob(data.release) : data.release;
    return JSON.parse(gunzipSync(Buffer.from(text, 'base64')).toString());
  };
  const record = async (revision: number) => {
    const stored = await api(recordPath(revision));
    return { stored, body: bodyOf(stored) };
  };
  /** The command lines of the Helms that Belay has started. */
  const calls = () => readFileSync(path('calls'), 'utf8').split('\n').filter(Boolean);

  return {
    namespace,
    chart,
    path,
    file,
    launch,
    api,
    create,
    patch,
    record,
    recordPath,
    calls,
    startBelay,
    belay: (args: readonly string[], more?: Launch) => startBelay(args, more).ended,
    startUpgrade: (...flags: string[]) => startBelay(['upgrade', 'web', chart, ...flags]),
    upgrade: (...flags: string[]) => startBelay(['upgrade', 'web', chart, ...flags]).ended,
    recover: (...flags: string[]) => startBelay(['recover', 'web', ...flags]).ended,
    startHelm: (args: readonly string[], more?: Launch) => launch(realHelm, args, more),
    helm: (...args: string[]) => expectExit(0, launch(realHelm, args).ended),
    /** A plain Helm's successful install or upgrade. */
    deploy: (...flags: string[]) =>
      expectExit(0, launch(realHelm, ['upgrade', '--install', 'web', chart, ...flags]).ended),
    /** Of the latest Helm that Belay started to change the release. */
    helmPid: () =>
      Number.parseInt(
        calls().findLast((call) => /^\d+ (install|upgrade|rollback) (?!--dry-run)/.test(call)) ?? '',
      ),

    /** Each revision's status, oldest first. */
    async history(): Promise<string[]> {
      const { items } = await api(`${driver}s`, { query: { labelSelector: 'owner=helm' } });
      const bodies: { version: number; info: { status: string } }[] = items.map(bodyOf);
      return bodies.toSorted((a, b) => a.version - b.version).map(({ info }) => info.status);
    },
    async rewrite(revision: number, change: (body: ReturnType<typeof bodyOf>) => void) {
      const { body } = await record(revision);
      change(body);
      const text = gzipSync(JSON.stringify(body)).toString('base64');
      await patch(recordPath(revision), {
        metadata: { labels: { status: body.info.status } },
        data: { release: driver === 'secret' ? btoa(text) : text },
      });
    },
    message: async () => (await api('configmaps/web')).data.message,
    /** The UID of each claim that is not being deleted. */
    async claims() {
      const { items } = await api('persistentvolumeclaims');
      const all: { metadata: Record<string, string> }[] = items;
      const kept = all.filter(({ metadata }) => !metadata.deletionTimestamp);
      return Object.fromEntries(kept.map(({ metadata }) => [metadata.name, metadata.uid]));
    },

    /** Once the hook's Job is there, Helm writes nothing more until it ends. */
    atGate: () => eventually(() => api('batch/v1:jobs/gate')),
    runGate: (status = {}) =>
      patch('batch/v1:jobs/gate/status', { status: { active: 1, startTime: longAgo, ...status } }),
    openGate: () =>
      patch('batch/v1:jobs/gate/status', {
        status: {
          active: 0,
          ready: 0,
          succeeded: 1,
          startTime: longAgo,
          completionTime: longAgo,
          conditions: ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' })),
        },
      }),
  };
}

const longAgo = '2020-01-01T00:00:00Z';

export const leasePath = 'coordination.k8s.io/v1:leases/belay-helm-web';

/** A zombie, which nothing in a container may ever reap, counts as ended. */
export async function isRunning(pid: number) {
  const { stdout } = await start('ps', ['-o', 'stat=', '-p', String(pid)]).ended;
  return /^\s*[^Z\s]/.test(stdout);
}
