// Three real control planes: two of this file's own, whose API servers it kills, and the shared one.
import { existsSync, rmSync } from 'node:fs';
import { HelmCluster } from '@belay/helm-recovery';
import { prepareFleet, readPlan, runFleet } from '@belay/upgrade-plan';
import { afterAll, beforeAll, expect, inject, onTestFinished, test } from 'vitest';
import { proxyForTest } from '../../harness/api-proxy.fixture.ts';
import { eventually, expectExit } from '../../harness/assertions.fixture.ts';
import { startScratchCluster, type ScratchCluster } from '../../harness/scratch-cluster.ts';
import { codeIn } from '../docs/page.fixture.ts';
import { examplesWorkspace } from '../docs/shell.fixture.ts';
import { contexts, fleetWorkspace, kubeconfigOf } from './fleet.fixture.ts';

let staging: ScratchCluster & AsyncDisposable;
let europe: ScratchCluster & AsyncDisposable;
beforeAll(async () => {
  [staging, europe] = await Promise.all([startScratchCluster(), startScratchCluster()]);
});
afterAll(() => Promise.all([staging, europe].map((cluster) => cluster[Symbol.asyncDispose]())));

const upgrade = 'upgrade --plan plan.yaml';
const web = { name: 'web', chart: './chart' };
const inTwoWaves = contexts.map((context) => ({ context, wave: context === 'staging' ? 'canary' : 'rest' }));
const waves = (canary: object) => [
  { name: 'canary', ...canary },
  { name: 'rest', maxParallel: 2 },
];
/** Notes the context that a plain kubectl would use, and fails while there is a file `broken`. */
const check = { command: ['./check'] };
const checkScript = () => `#!/bin/sh
'${inject('kubectl')}' config current-context >> checked
! test -e broken || { echo too many errors >&2; exit 1; }
`;
const statusesIn = ({ clusters }: { clusters: { status: string }[] }) => clusters.map(({ status }) => status);

test('the commands of the guide work', async (context) => {
  const { run, write } = await examplesWorkspace(context);
  const own = { staging: staging.sandbox.kubeconfig, 'production-eu': europe.sandbox.kubeconfig };
  write({ kubeconfig: await kubeconfigOf({ ...own, 'production-us': inject('kubeconfig') }, 'default') });
  const script = `export XDG_STATE_HOME=$PWD/state\n${codeIn('docs/guides/upgrade-a-fleet.md', 'sh')}`;
  const output = await run(script);
  expect(output).toMatch(/^# staging: fleet\/agent$.*^production-us +production +ok +install$/ms);
  expect(output).toMatch(/^staging +canary +done +skipped\nproduction-eu +production +done +installed$/m);
  expect(output).toMatch(/^## production-us\nNAMESPACE.*\nfleet +agent +1 +deployed/m);
});

test('an upgrade finishes through a killed API server and a killed Belay, with inputs that are read once', async () => {
  const { write, writePlan, connect, start, linesOf, statuses, values, path } = await fleetWorkspace(
    staging,
    europe,
  );
  const inputs = { 'values.yaml': 'file: first', 'chart/values.yaml': 'preset: first' };
  write({ ...inputs, check: checkScript(), secret: '#!/bin/sh\necho ran >> ran; echo "secret: s"' });
  writePlan({
    components: [{ ...web, valuesFiles: ['values.yaml', { command: ['./secret'] }], values: { size: 1 } }],
    environments: { default: {}, large: { components: { web: { values: { size: 2, tier: 'large' } } } } },
    clusters: [
      inTwoWaves[0],
      { ...inTwoWaves[1], environment: 'large' },
      { ...inTwoWaves[2], environment: 'large', components: { web: { values: { size: 3 } } } },
    ],
    waves: [{ name: 'canary', check }, { name: 'rest' }],
  });
  /** Does something once, when Helm has begun a revision and is about to create the release's object. */
  const atFirstWrite = async ({ sandbox }: ScratchCluster, act: () => Promise<'drop' | 'intercept'>) => {
    let isDone = false;
    const proxy = await proxyForTest(sandbox.kubeconfig, {
      async beforeRequest({ method, url = '' }) {
        if (isDone || method === 'GET' || !url.includes('/configmaps') || url.includes('dryRun'))
          return undefined;
        isDone = true;
        return act();
      },
    });
    return proxy.kubeconfig;
  };
  let restarted: Promise<void> | undefined;
  await connect({
    staging: await atFirstWrite(staging, async () => {
      await staging.sandbox.killApiServer();
      restarted = staging.sandbox.startApiServer();
      return 'drop';
    }),
    'production-eu': await atFirstWrite(europe, async () => {
      killed.child.kill('SIGKILL');
      return 'intercept';
    }),
  });
  const killed = start(upgrade);
  await killed.ended;
  await restarted;
  expect(await statuses()).toEqual([
    expect.stringMatching(/deployed$/),
    expect.stringMatching(/^(pending-install|failed)$/),
    '',
  ]);

  const rerun = start(`${upgrade} -o json`);
  await rerun.waitForLog(/wave canary/);
  write({ 'chart/values.yaml': 'preset: second' });
  rmSync(path('values.yaml'));
  expect((await expectExit(0, rerun.ended)).json().clusters).toMatchObject([
    { context: 'staging', status: 'done', check: 'passed', components: [{ action: 'skipped' }] },
    { context: 'production-eu', status: 'done', components: [{ action: 'installed', revision: 2 }] },
    { context: 'production-us', status: 'done', components: [{ action: 'installed' }] },
  ]);
  const common = { preset: 'first', file: 'first', secret: 's' };
  expect(await values()).toEqual([
    { ...common, size: 1 },
    { ...common, size: 2, tier: 'large' },
    { ...common, size: 3, tier: 'large' },
  ]);
  expect([linesOf('ran'), linesOf('checked')]).toEqual([
    ['ran', 'ran'],
    ['staging', 'staging'],
  ]);
});

test('a broken first wave leaves the others untouched, and so does a failure within a wave', async () => {
  const { writePlan, run, statuses } = await fleetWorkspace(staging, europe);
  const broken = { components: { web: { values: { workload: true }, timeout: '1s' } } };
  writePlan({
    components: [web],
    clusters: [{ ...inTwoWaves[0], ...broken }, { ...inTwoWaves[1], wave: 'canary' }, inTwoWaves[2]],
    waves: waves({}),
  });
  const { stdout } = await expectExit(1, run(upgrade));
  expect(stdout).toMatch(
    /^staging +canary +failed +failed\nproduction-eu +canary +not-started +not-started$/m,
  );
  expect(stdout).toMatch(/^staging\/web: .*not ready/m);
  expect(await statuses()).toEqual(['deployed', '', '']);
});

test('no rerun skips a pause that was cut short, or a check that has failed', async () => {
  const { write, writePlan, start, run, linesOf, statuses, path } = await fleetWorkspace(staging, europe);
  const planWith = (pause: string, edition = 1) =>
    writePlan({
      components: [{ ...web, values: { edition } }],
      clusters: inTwoWaves.slice(0, 2),
      waves: waves({ pause, check }),
    });
  /** How long the run meant to pause, and its end. */
  const stopInPause = async (signal: NodeJS.Signals) => {
    const running = start(`${upgrade} -o json`);
    const [, pause] = await running.waitForLog(/staging: pausing for (.*)\n/);
    running.signal(signal);
    return { pause, ended: await running.ended };
  };
  write({ check: checkScript(), broken: '' });
  planWith('1h');
  expect((await stopInPause('SIGKILL')).pause).toBe('1h');
  const { pause, ended } = await stopInPause('SIGINT');
  expect([pause, ended.status, statusesIn(ended.json())]).toEqual([
    expect.stringMatching(/^5\dm/),
    1,
    ['stopped', 'not-started'],
  ]);

  planWith('500ms');
  const failed = await expectExit(1, run(upgrade));
  expect(failed.stderr).not.toContain('pausing');
  expect(failed.stdout).toMatch(/^staging: the check .\/check failed: .*too many errors/m);
  expect(await statuses()).toEqual(['deployed', '', '']);
  rmSync(path('broken'));
  expect((await expectExit(0, run(upgrade))).stderr).toContain('staging: pausing');
  expect(linesOf('checked')).toEqual(['staging', 'staging']);

  // A revision that another run has written starts the pause anew.
  await expectExit(0, run('upgrade web ./chart --context staging --set-json edition=2'));
  planWith('1h', 2);
  expect((await stopInPause('SIGKILL')).pause).toBe('1h');
});

test("a check looks in the cluster's namespace and shows no value, and a canary must outlive its pause", async () => {
  const { write, writePlan, connect, start, run, statuses } = await fleetWorkspace(staging, europe);
  const shown = `'${inject('kubectl')}' config view --minify -o 'jsonpath={..namespace}'`;
  write({ check: `#!/bin/sh\necho "in $(${shown}), saw zzq-4711-secret"; exit 1\n` });
  const components = [{ ...web, createNamespace: true, values: { password: 'zzq-4711-secret' } }];
  const clusters = [{ ...inTwoWaves[0], namespace: 'canary' }, inTwoWaves[1]];
  writePlan({ components, clusters, waves: waves({ check }) });
  const { stdout } = await expectExit(1, run(upgrade));
  expect(stdout).toContain('in canary, saw');
  expect(stdout).not.toContain('zzq');
  expect((await expectExit(2, run(`${upgrade} -e a -e b`))).stderr).toContain('Give it once');

  let isAway = false;
  const proxy = await proxyForTest(staging.sandbox.kubeconfig, {
    beforeRequest: () => (isAway ? 'drop' : undefined),
  });
  await connect({ staging: proxy.kubeconfig });
  writePlan({ components: [web], clusters: inTwoWaves.slice(0, 2), waves: waves({ pause: '3s' }) });
  const running = start(`${upgrade} --deadline 10s -o json`);
  await running.waitForLog(/staging: pausing/);
  isAway = true;
  expect(statusesIn((await expectExit(1, running.ended)).json())).toEqual(['unreachable', 'not-started']);
  expect(await statuses()).toEqual(['deployed', '', '']);
});

test('a check and its children end at its timeout, and with a killed Belay', async () => {
  const { write, writePlan, start, run, linesOf } = await fleetWorkspace(staging, europe);
  write({ check: '#!/bin/sh\nsleep 600 &\necho $$ $! >> pids; wait\n' });
  const planWith = (timeout: string) =>
    writePlan({
      components: [web],
      clusters: inTwoWaves.slice(0, 1),
      waves: [{ name: 'canary', check: { ...check, timeout } }],
    });
  planWith('300ms');
  expect((await expectExit(1, run(upgrade))).stdout).toContain('it took more than 300ms');
  planWith('1h');
  const before = linesOf('pids').length;
  const running = start(upgrade);
  await eventually(() => expect(linesOf('pids')).toHaveLength(before + 1));
  running.child.kill('SIGKILL');
  const pids = linesOf('pids').flatMap((line) => line.split(' '));
  // A process that has ended has no working directory, even before it is reaped.
  await eventually(() => expect(pids.filter((pid) => existsSync(`/proc/${pid}/cwd`))).toEqual([]));
});

test('an unreachable cluster holds up only itself, and no run succeeds without it', async () => {
  const { write, writePlan, start, run, linesOf, statuses, namespace } = await fleetWorkspace(
    staging,
    europe,
  );
  write({ check: checkScript() });
  writePlan({
    components: [web],
    clusters: [inTwoWaves[0], { ...inTwoWaves[1], wave: 'canary' }, inTwoWaves[2]],
    waves: waves({ check }),
  });
  await staging.sandbox.killApiServer();
  let restarted: Promise<void> | undefined;
  onTestFinished(() => (restarted ??= staging.sandbox.startApiServer()));
  const all = contexts.map((context) => `--context ${context}`).join(' ');
  const [late, rehearsed, ...reads] = await Promise.all(
    [
      `${upgrade} --deadline 1s`,
      `${upgrade} --dry-run --context staging --context production-us`,
      `releases ${all}`,
      `certs check -n ${namespace} ${all}`,
      `diff other ./chart ${all}`,
      'diff --plan plan.yaml --context staging --context production-us',
    ].map(async (line) => (await expectExit(1, run(`${line} -o json`))).json()),
  );
  expect(statusesIn(late)).toEqual(['unreachable', 'done', 'not-started']);
  expect(statusesIn(rehearsed)).toEqual(['unreachable', 'done']);
  const away = {
    context: 'staging',
    error: { code: 'Unreachable', message: expect.stringMatching(/^staging: /) },
  };
  expect(reads.map(({ clusters }) => clusters)).toMatchObject([
    [away, { context: 'production-eu' }, { releases: [] }],
    [away, { certificates: expect.any(Array) }, { certificates: expect.any(Array) }],
    [away, { differs: true }, { differs: true }],
    [away, { context: 'production-us', components: [{ action: 'install' }] }],
  ]);

  const waiting = start(upgrade);
  await eventually(() => expect(linesOf('checked')).toEqual(['production-eu', 'production-eu']));
  await (restarted = staging.sandbox.startApiServer());
  await expectExit(0, waiting.ended);
  expect(await statuses()).toEqual(['deployed', 'deployed', 'deployed']);
});

test('a cluster that goes away in its upgrade passes its place on, and finishes when it is back', async () => {
  const { connect, statuses, path, env } = await fleetWorkspace(staging, europe);
  let state: 'well' | 'away' | 'back' = 'well';
  const proxy = await proxyForTest(staging.sandbox.kubeconfig, {
    beforeRequest({ method, url = '' }) {
      if (state === 'well' && method === 'POST' && url.includes('/secrets')) state = 'away';
      return state === 'away' ? 'drop' : undefined;
    },
  });
  const arn = 'arn:aws:eks:eu-west-1:1:cluster/a.b';
  await connect({ [arn]: proxy.kubeconfig });
  // Through the library, which need not wait as long for a restart.
  const clusters = [{ context: arn }, { context: 'production-eu' }];
  const plan = Object(
    readPlan({ apiVersion: 'belay/v1', kind: 'UpgradePlan', components: [web], clusters }).plan,
  );
  const memberOf = async (index: number) => {
    const { context, wave } = plan.clusters[index];
    const cluster = await HelmCluster.open({
      kubeconfig: path('kubeconfig'),
      context,
      env: { ...process.env, ...env },
    });
    onTestFinished(() => cluster.close());
    return { context, wave, cluster, components: plan.components };
  };
  const options = {
    planFile: path('plan.yaml'),
    policy: {},
    onProgress() {},
    onWarning() {},
    onInspected() {},
  };
  const { fleet } = await prepareFleet([await memberOf(0), await memberOf(1)], options);
  const running = runFleet(Object(fleet), { ...options, restartTime: 0, storeFor: () => ({ save() {} }) });
  await eventually(async () => expect(await statuses()).toEqual(['', 'deployed', '']));
  state = 'back';
  expect(statusesIn({ clusters: await running })).toEqual(['done', 'done']);
});

test('no more clusters than the limit are upgraded at once', async () => {
  const { writePlan, start, statuses, namespace } = await fleetWorkspace(staging, europe);
  writePlan({
    components: [{ ...web, values: { workload: true } }],
    clusters: contexts.map((context) => ({ context })),
    maxParallel: 2,
  });
  const running = start(`${upgrade} -o json`);
  await eventually(async () => expect(await statuses()).toEqual(['deployed', 'deployed', '']));
  await europe.client.request({
    method: 'PATCH',
    path: `/api/v1/namespaces/${namespace}/pods/web/status`,
    contentType: 'application/merge-patch+json',
    body: { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } },
  });
  await eventually(async () => expect(await statuses()).toEqual(['deployed', 'deployed', 'deployed']));
  running.signal('SIGINT');
  expect(statusesIn((await expectExit(1, running.ended)).json())).toEqual(['failed', 'done', 'failed']);
});

test('a fault in the last cluster is found before the first changes', async () => {
  const { write, writePlan, connect, run, statuses } = await fleetWorkspace(staging, europe);
  const proxy = await proxyForTest(staging.sandbox.kubeconfig, {});
  await connect({ alias: staging.sandbox.kubeconfig, tunnel: proxy.kubeconfig });
  write({
    'chart/templates/needy.yaml': '{{ if .Values.needy }}{{ required "give a host" .Values.host }}{{ end }}',
  });
  const inEurope = (settings: object) => ({ context: 'production-eu', components: { web: settings } });
  for (const [last, message] of [
    [{ context: 'nowhere' }, /nowhere: .*context/],
    [{ context: 'alias' }, /staging and alias are one cluster/],
    [{ context: 'tunnel' }, /are one cluster: the namespace kube-system/],
    [
      inEurope({ valuesFiles: ['none.yaml'] }),
      /clusters\[1\].components.web.valuesFiles\[0\]: for production-eu: /,
    ],
    [inEurope({ values: { needy: true } }), /for production-eu: .*give a host/],
  ] as const) {
    writePlan({ components: [web], clusters: [{ context: 'staging' }, last] });
    expect((await expectExit(2, run(upgrade))).stderr).toMatch(message);
  }
  writePlan({ components: [web], clusters: inTwoWaves, waves: waves({ check }) });
  expect((await expectExit(2, run(`${upgrade} --wave canary`))).stderr).toContain("no executable './check'");
  expect(await statuses()).toEqual(['', '', '']);
});
