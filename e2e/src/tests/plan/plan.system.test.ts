import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { proxyForTest } from '../../harness/api-proxy.fixture.ts';
import { eventually } from '../../harness/assertions.fixture.ts';
import { configMap, ropeKind, workload } from '../helm/objects.fixture.ts';
import { chartWorkspace } from './workspace.fixture.ts';

/** Components are YAML fields, each with the workspace's chart unless it names another. Belay starts in another folder. */
async function planWorkspace(major?: 3 | 4) {
  const workspace = await chartWorkspace(major);
  const args = ['upgrade', '--plan', join(workspace.folder, 'plan.yaml'), '-n', workspace.namespace];
  const plan = (...components: string[]) => {
    const items = components.map(
      (fields) => `  - {${fields}${/chart:/.test(fields) ? '' : ', chart: ./chart'}}\n`,
    );
    workspace.write({
      'plan.yaml': `apiVersion: belay/v1\nkind: UpgradePlan\ncomponents:\n${items.join('')}`,
    });
  };
  const elsewhere = { cwd: process.cwd() };
  const upgrade = (...more: string[]) => workspace.belay([...args, ...more], elsewhere);
  const actions = async (...more: string[]) => {
    const result = await upgrade('-o', 'json', ...more);
    expect(result.status, result.stderr).toBe(0);
    return result.json().components.map(({ action }: { action: string }) => action);
  };
  return {
    ...workspace,
    plan,
    upgrade,
    actions,
    startUpgrade: (...more: string[]) => workspace.startBelay([...args, '-o', 'json', ...more], elsewhere),
  };
}

test.for([3, 4] as const)(
  'Helm %i: installs, skips what is current, previews and upgrades',
  async (major) => {
    const { plan, upgrade, actions, write, valuesOf, records, api } = await planWorkspace(major);
    const values = `{preset: null, id: 9007199254740992, text: '007', up: true, alert: '{{ $labels.x }} {{workflow.name}} {{= 1 }}'}`;
    write({ 'values/db.yaml': 'password: swordfish\nsize: 1\n' });
    plan('name: db, valuesFiles: [values/db.yaml]', `name: web.v2, values: ${values}`);
    expect(await actions()).toEqual(['installed', 'installed']);
    expect(await valuesOf('web.v2')).toEqual({
      id: 2 ** 53,
      text: '007',
      up: true,
      alert: '{{ $labels.x }} {{workflow.name}} {{= 1 }}',
    });

    // The first renders a new salt each time, and is current all the same.
    await api('configmaps/web.v2', { method: 'DELETE' });
    expect(await actions()).toEqual(['skipped', 'upgraded']);

    write({ 'values/db.yaml': 'password: marlinspike\nsize: 2\n' });
    const stored = await api('secrets');
    const preview = await upgrade('--dry-run');
    expect(preview.stdout).toContain('+  password: (hidden, new)');
    expect(preview.stdout).toMatch(/^\+.*"size":2/m);
    expect(preview.stdout).toMatch(/^db .* upgrade +2\nweb.v2 .* skip +0$/m);
    expect(preview.stdout + preview.stderr).not.toMatch(/swordfish|marlinspike/);
    expect((await api('secrets')).items).toEqual(stored.items);

    const { stdout } = await upgrade('--only', 'db');
    expect(stdout).toMatch(/^db +\S+ +upgraded +2 +1 +\S+\n1 of 1 done/m);
    expect(await records()).toEqual([
      'db.v1 superseded',
      'db.v2 deployed',
      'web.v2.v1 superseded',
      'web.v2.v2 deployed',
    ]);
  },
);

test('a release that plain Helm installed is current if it renders the same; JSON holds no diff', async () => {
  const { plan, upgrade, helm, namespace } = await planWorkspace();
  await helm('install', 'same', './chart', '--set=size=1');
  plan('name: same, values: {size: 1}', 'name: fresh, values: {colour: vermilion}');
  expect((await upgrade('--dry-run', '-o', 'json')).json()).toEqual({
    status: 'done',
    dryRun: true,
    warnings: [],
    components: [
      { name: 'same', namespace, action: 'skip', changes: [] },
      {
        name: 'fresh',
        namespace,
        action: 'install',
        changes: [{ object: 'ConfigMap fresh', action: 'add' }],
      },
    ],
  });
});

test('after a failure nothing starts, and what is running goes on until it is ready', async () => {
  const { plan, startUpgrade, makeReady, records } = await planWorkspace();
  plan(
    'name: slow, values: {workload: true}',
    'name: next',
    'name: bad, needs: [], values: {refused: true}',
    'name: after',
  );
  const running = startUpgrade();
  await running.waitForLog(/^slow: waiting for Pod/m);
  await running.waitForLog(/^bad: Failed/m);
  await makeReady('slow');
  const result = await running.ended;
  expect(result.json().components).toMatchObject([
    { name: 'slow', action: 'installed', revision: 1, attempts: 1 },
    { name: 'next', action: 'not-started' },
    { name: 'bad', action: 'failed', error: { code: 'HelmFailed' } },
    { name: 'after', action: 'not-started' },
  ]);
  expect(result.stderr.match(/^(next|after): .*not started, because bad failed$/gm)).toHaveLength(2);
  expect(result.status).toBe(1);
  expect((await records()).filter((record) => !record.startsWith('bad'))).toEqual(['slow.v1 deployed']);
});

test('an interrupted plan gives its summary, and the next run continues it', async () => {
  const { plan, startUpgrade, actions } = await planWorkspace();
  plan('name: slow, values: {workload: true}', 'name: next');
  const running = startUpgrade();
  await running.waitForLog(/waiting for Pod/);
  running.signal('SIGINT');
  const result = await running.ended;
  expect(result.json()).toMatchObject({
    status: 'failed',
    components: [{ error: { code: 'Interrupted' } }, { action: 'not-started' }],
  });
  plan('name: slow, values: {workload: true}, wait: false', 'name: next');
  expect(await actions()).toEqual(['skipped', 'installed']);
});

test('the checks wait out an outage until the deadline, and warn of a missing namespace', async () => {
  const { plan, startUpgrade, kubeconfig, namespace } = await planWorkspace();
  let away = true;
  const proxy = await proxyForTest(kubeconfig, {
    beforeRequest: async () => (away ? 'drop' : undefined),
  });
  plan(`name: a, namespace: ${namespace}-a`, `name: b, namespace: ${namespace}-b, createNamespace: true`);
  const late = await startUpgrade('--kubeconfig', proxy.kubeconfig, '--deadline=0s').ended;
  expect(late.json().error.code).toBe('TimedOut');

  const running = startUpgrade('--kubeconfig', proxy.kubeconfig, '--dry-run');
  await running.waitForLog(/waiting for the API server/);
  away = false;
  expect((await running.ended).json()).toMatchObject({
    status: 'done',
    warnings: [expect.stringContaining(`a: the namespace ${namespace}-a does not exist`)],
  });
});

test('every bad input is reported at its line in one pass, and nothing is installed', async () => {
  const { plan, upgrade, write, records } = await planWorkspace();
  write({ 'broken.yaml': 'password: "swordfish\n' });
  plan(
    'name: sound',
    'name: lost, chart: ./nowhere, valuesFiles: [one.yaml, two.yaml]',
    'name: broken, valuesFiles: [broken.yaml]',
  );
  const result = await upgrade('-o', 'json');
  expect(result.json().error).toMatchObject({
    code: 'InvalidPlan',
    problems: [
      { line: 5, path: 'components[1].chart' },
      { line: 5, path: 'components[1].valuesFiles[0]' },
      { line: 5, path: 'components[1].valuesFiles[1]' },
      { line: 6, path: 'components[2].valuesFiles[0]' },
    ],
  });
  expect(result.stdout + result.stderr).not.toContain('swordfish');
  expect(result.status).toBe(2);
  expect(await records()).toEqual([]);
});

test('a chart that cannot render stops the plan, unless an earlier component may fix that', async () => {
  const { plan, upgrade, write, records } = await planWorkspace();
  plan('name: first', 'name: second, values: {strict: true}');
  write({ 'chart/templates/check.yaml': '{{ if .Values.strict }}{{ fail "no host" }}{{ end }}' });
  expect(await upgrade()).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/plan.yaml:5:5: error: .*no host/),
  });
  expect(await records()).toEqual([]);

  const first = '(lookup "v1" "ConfigMap" .Release.Namespace "first")';
  write({
    'chart/templates/check.yaml': `{{ if and .Values.strict (not ${first}) }}{{ fail "no host" }}{{ end }}`,
  });
  expect(await upgrade()).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('second: it does not render yet'),
  });
});

test('a release that needs a person stops the plan before any change; a pending one is recovered', async () => {
  const { plan, upgrade, actions, helm, editFirstRevision, records } = await planWorkspace();
  plan('name: a', 'name: b, needs: []', 'name: c, needs: []');
  await Promise.all(['a', 'b', 'c'].map((name) => helm('install', name, './chart')));
  await editFirstRevision('a', { status: 'pending-install' });
  await editFirstRevision('b', { status: 'uninstalling' });
  await editFirstRevision('c', {
    manifest: '---\napiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: c}\n',
  });
  const refused = await upgrade('--stale-after=0s');
  expect(refused.status).toBe(1);
  expect(refused.stderr).toContain('a: revision 1 is pending-install');
  expect(refused.stdout).toMatch(
    /^a .* not-started[^]*^b: an uninstall .*--revive.*\nc: .*policy\/v1beta1.*--migrate-apis/m,
  );
  expect(await records()).toEqual(['a.v1 pending-install', 'b.v1 uninstalling', 'c.v1 deployed']);

  expect((await upgrade('--only=a', '--deadline=0s')).status).toBe(3);
  expect(await actions('--only=a', '--stale-after=0s')).toEqual(['installed']);
});

test.for([
  [3, 'chart/crds'],
  [4, 'chart/charts/part/crds'],
] as const)('Helm %i: CRDs in %s that differ are reported, and applied on request', async ([major, crds]) => {
  const { plan, upgrade, write, namespace, api } = await planWorkspace(major);
  const name = `things.${namespace}.example.com`;
  const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${name}`;
  const define = (description: string) =>
    write({
      'chart/charts/part/Chart.yaml': 'apiVersion: v2\nname: part\nversion: 1.0.0\n',
      [`${crds}/thing.yaml`]: `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ${name}}
spec:
  group: ${namespace}.example.com
  scope: Namespaced
  names: {plural: things, kind: Thing}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: ${description}}}}]
`,
    });
  const live = async () => (await api(path)).spec.versions[0].schema.openAPIV3Schema.description;
  define('old');
  plan('name: a');
  expect((await upgrade()).status).toBe(0);
  onTestFinished(() => api(path, { method: 'DELETE' }));
  expect((await upgrade('--dry-run')).stderr).not.toContain('CRD');

  define('new');
  expect((await upgrade()).stderr).toContain(`differ from the cluster's: ${name}. Helm leaves them`);
  expect(await live()).toBe('old');
  plan('name: a, crds: apply');
  expect((await upgrade('-o', 'json')).json().components).toMatchObject([
    { action: 'skipped', changed: true },
  ]);
  expect(await live()).toBe('new');
});

test.for([3, 4] as const)(
  'Helm %i: a component is skipped only while the cluster matches it',
  async (major) => {
    const { plan, upgrade, actions, write, namespace, api, create, patch } = await planWorkspace(major);
    const { crd, rope, path } = ropeKind(namespace);
    const objects = [
      rope('main', { length: 50 }),
      workload('Deployment', { resources: { limits: { cpu: 0.5 } }, env: [] }),
    ];
    write({
      'chart/crds/rope.json': JSON.stringify(crd),
      'chart/templates/more.yaml': objects.map((object) => `---\n${JSON.stringify(object)}\n`).join(''),
      'chart/templates/seen.yaml': `apiVersion: v1
kind: ConfigMap
metadata: {name: seen, annotations: {revision: "{{ .Release.Revision }}"}}
data: {found: "{{ not (not (lookup "v1" "ConfigMap" .Release.Namespace "outside")) }}"}`,
    });
    plan('name: a, values: {password: swordfish}, helmArgs: [--force-conflicts], wait: false');
    expect(await actions()).toEqual(['installed']);
    await patch(`${path}/main`, { metadata: { labels: { theirs: 'x' } } });
    expect(await actions()).toEqual(['skipped']);

    await patch(`${path}/main`, { spec: { length: 1 } });
    expect((await upgrade('--dry-run')).stdout).toMatch(
      /=== change Rope.* main\n[^]*-  length: 1\n\+  length: 50/,
    );
    expect(await actions()).toEqual(['upgraded']);
    expect((await api(`${path}/main`)).spec).toEqual({ length: 50 });
    expect(await actions()).toEqual(['skipped']);

    await create('configmaps', configMap('outside'));
    expect(await actions()).toEqual(['upgraded']);
    expect((await api('configmaps/seen')).data).toEqual({ found: 'true' });
  },
);

test('empty values go back to the defaults of the chart, and none keep those of the release', async () => {
  const { plan, actions, helm, valuesOf } = await planWorkspace();
  await Promise.all(['a', 'b'].map((name) => helm('install', name, './chart', '--set=preset=mine')));
  plan('name: a, values: {}', 'name: b');
  expect(await actions()).toEqual(['upgraded', 'skipped']);
  expect([await valuesOf('a'), await valuesOf('b')]).toEqual([{ preset: 'chart' }, { preset: 'mine' }]);
});

test('a dry run excuses what a needed component will supply, and nothing else', async () => {
  const { plan, upgrade, write, namespace, create } = await planWorkspace(3);
  const { crd, rope } = ropeKind(namespace);
  const chart = (name: string, ...templates: (object | string)[]) =>
    write({
      [`${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
      [`${name}/templates/all.yaml`]: templates
        .map((text) => (typeof text === 'string' ? text : JSON.stringify(text)))
        .join('\n---\n'),
    });
  const needs = (name: string) =>
    `{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "${name}") }}{{ fail "no ${name}" }}{{ end }}`;
  await create('configmaps', configMap('taken'));
  chart('base', crd, configMap('settings'));
  chart('user', rope('a'));
  chart(
    'asks',
    `{{ if not (.Capabilities.APIVersions.Has "${crd.spec.group}/v1") }}{{ fail "no ropes" }}{{ end }}`,
  );
  chart('looks', needs('settings'));
  chart('lost', needs('absent'));
  chart('collides', rope('b'), configMap('taken'));
  chart('removed', rope('c'), {
    apiVersion: 'policy/v1beta1',
    kind: 'PodSecurityPolicy',
    metadata: { name: 'old' },
  });
  const others = ['base', 'user', 'asks', 'looks', 'lost', 'collides', 'removed'].map(
    (name) => `name: ${name}, chart: ./${name}`,
  );
  plan(...others, 'name: beside, chart: ./user, needs: []');

  const result = await upgrade('--dry-run', '-o', 'json');
  expect(
    result
      .json()
      .components.map(({ action, error }: { action: string; error?: Error }) => error?.message ?? action),
  ).toEqual([
    ...Array.from({ length: 4 }, () => 'install'),
    ...[/no absent/, /ConfigMap taken exists/, /kind "PodSecurityPolicy"/, /kind "Rope"/].map((reason) =>
      expect.stringMatching(reason),
    ),
  ]);
  expect(result.status).toBe(1);
});

test('a skipped component does not delete a dropped object that someone has brought back', async () => {
  const { plan, actions, upgrade, write, api, create } = await planWorkspace(3);
  plan('name: a');
  write({ 'chart/templates/old.yaml': JSON.stringify(configMap('old')) });
  await actions();
  const { metadata } = await api('configmaps/old');
  write({ 'chart/templates/old.yaml': '' });
  await actions();

  await create('configmaps', { metadata: { ...metadata, resourceVersion: undefined } });
  expect(await upgrade()).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/ConfigMap old.*is still there/),
  });
  expect((await api('configmaps/old')).metadata).not.toHaveProperty('deletionTimestamp');
});

test.for([3, 4] as const)(
  'Helm %i: what Helm would leave open is closed, and what a controller fills in is no drift',
  async (major) => {
    const { plan, actions, write, namespace, api, patch } = await planWorkspace(major);
    const spec = { podSelector: { matchLabels: { app: 'web' } }, policyTypes: ['Ingress'] };
    const wall = {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata: { name: 'wall' },
      spec,
    };
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: namespace },
      aggregationRule: {
        clusterRoleSelectors: [{ matchLabels: { 'rbac.authorization.k8s.io/aggregate-to-view': 'true' } }],
      },
      rules: [],
    };
    const path = `/apis/networking.k8s.io/v1/namespaces/${namespace}/networkpolicies/wall`;
    write({ 'chart/templates/wall.yaml': JSON.stringify(wall) });
    plan('name: a');
    await actions();
    await patch(path, { spec: { ingress: [{}], podSelector: { matchLabels: { only: 'none' } } } });
    expect(await actions()).toEqual(['upgraded']);
    expect((await api(path)).spec).toEqual(spec);

    write({ 'chart/templates/role.yaml': JSON.stringify(role) });
    await actions();
    await eventually(async () =>
      expect((await api(`/apis/${role.apiVersion}/clusterroles/${namespace}`)).rules).toContainEqual(
        expect.anything(),
      ),
    );
    expect(await actions()).toEqual(['skipped']);
  },
);
