import { mkdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { inject, type TestContext } from 'vitest';
import { eventually, expectExit } from '../../harness/assertions.fixture.ts';
import { start, type Launch } from '../../harness/belay.fixture.ts';
import type { HelmMajor } from '../../harness/helm.ts';
import { helmWorkspace } from '../../harness/workspace.fixture.ts';
import { writeChart } from './chart.fixture.ts';

export type TestRelease = Awaited<ReturnType<typeof testRelease>>;

/** The release `web` in a namespace of its own, with a chart, and a `helm` on PATH that logs how Belay calls it. */
export async function testRelease(
  context: TestContext,
  major: HelmMajor,
  { kubeconfig = inject('kubeconfig'), driver = 'secret' } = {},
) {
  const workspace = await helmWorkspace(context, major, { prefix: 'helm', kubeconfig });
  const { namespace, env, path, write, launch, startBelay, api, patch } = workspace;
  const realHelm = join(inject('helm')[major], 'helm');
  write({
    calls: '',
    'bin/helm': `#!/bin/sh\nprintf '%s\\n' "$$ $*" >> '${path('calls')}'\nexec '${realHelm}' "$@"\n`,
  });
  mkdirSync(path('tmp'));
  Object.assign(env, {
    PATH: path('bin') + delimiter + process.env.PATH,
    TMPDIR: path('tmp'),
    // Shared, so that each test's Helm need not read discovery anew.
    KUBECACHEDIR: `${kubeconfig}.cache`,
    DOCKER_CONFIG: path('docker'),
    HELM_DRIVER: driver,
    HELM_NAMESPACE: namespace,
  });
  const chart = writeChart(path('chart'));
  await workspace.createNamespace();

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
    ...workspace,
    chart,
    record,
    recordPath,
    calls,
    /** Writes one file, and gives its path. */
    file: (name: string, content: string) => {
      write({ [name]: content });
      return path(name);
    },
    startUpgrade: (...flags: string[]) => startBelay(['upgrade', 'web', chart, ...flags]),
    upgrade: (...flags: string[]) => startBelay(['upgrade', 'web', chart, ...flags]).ended,
    recover: (...flags: string[]) => startBelay(['recover', 'web', ...flags]).ended,
    startHelm: (args: readonly string[], more?: Launch) => launch(realHelm, args, more),
    helm: (...args: string[]) => expectExit(0, launch(realHelm, args).ended),
    /** A plain Helm's successful install or upgrade. */
    deploy: (...flags: string[]) =>
      expectExit(0, launch(realHelm, ['upgrade', '--install', 'web', chart, ...flags]).ended),
    /** The process id of the latest Helm that Belay started to change the release. */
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

    /** Waits for the chart's gate Job. Helm then writes nothing more until `openGate` completes it. */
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
