import { changesBetween } from '@belay/helm-recovery';
import { expect, test } from 'vitest';
import { proxyForTest } from '../../harness/api-proxy.fixture.ts';
import { eventually, expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors, type HelmMajor } from '../../harness/helm.ts';
import { adapted, example } from '../docs/page.fixture.ts';
import { examplesWorkspace, valuesChart } from '../docs/shell.fixture.ts';
import { ropeKind } from '../helm/objects.fixture.ts';
import { chartWorkspace } from './workspace.fixture.ts';

const objects = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: {{ .Values.label }}}}
  template:
    metadata: {labels: {app: {{ .Values.label }}}}
    spec:
      containers:
        - name: app
          image: example.invalid/app:{{ .Values.edition }}
          resources: {limits: {cpu: 0.5}}
          ports: [{name: http, containerPort: 808{{ .Values.edition }}}]
          env: [{name: EDITION, value: "{{ .Values.edition }}"}, {name: KEPT, value: a}]
          {{- if eq (int .Values.edition) 1 }}
          args: [--old]
          {{- end }}
---
apiVersion: v1
kind: Secret
metadata: {name: web}
stringData: {password: {{ .Values.password }}{{ if .Values.salted }}, salt: {{ randAlpha 12 }}{{ end }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {url: "db://admin:{{ .Values.password }}@db"}
{{- range $name, $annotations := .Values.claims }}
{{- if not $.Values.dropClaims }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ $name }}, annotations: {{ toJson $annotations }}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: test-{{ randAlpha 5 | lower }}, annotations: {helm.sh/hook: test}}
`;

async function installed(major: HelmMajor, values = '') {
  const workspace = await chartWorkspace(major);
  workspace.write({
    'chart/values.yaml': `{edition: 1, label: web, password: swordfish, ${values}}`,
    'chart/templates/all.yaml': objects,
  });
  await workspace.helm('install', 'web', './chart');
  const run = (status: number, ...flags: string[]) =>
    expectExit(status, workspace.belay(['diff', 'web', './chart', '-n', workspace.namespace, ...flags]));
  const changes = async (...flags: string[]) =>
    (await run(0, '-o', 'json', ...flags))
      .json()
      .changes.map((change: Record<string, unknown>) =>
        [change.cause, change.action, change.object, change.holdsData && 'data', change.refusal && 'refused']
          .filter(Boolean)
          .join(' '),
      );
  return { ...workspace, run, changes };
}

const edits = (lines: readonly string[]) => lines.filter((line) => /^[-+]/.test(line)).toSorted();

test.for(helmMajors)('Helm %i then does what the diff showed, and the diff wrote nothing', async (major) => {
  const { run, helm, api, kubectl, belay, namespace, kubeconfig } = await installed(major);
  expect((await run(0, '--exit-code')).stdout).toBe(`${namespace}/web: no change\n`);
  await kubectl('set env deployment/web THEIRS=1');
  await run(0, '--exit-code');

  const writes: string[] = [];
  const proxy = await proxyForTest(kubeconfig, {
    beforeRequest: ({ method, url = '' }) => {
      if (method !== 'GET' && !url.includes('dryRun=All')) writes.push(url);
      return undefined;
    },
  });
  const live = async () => ({
    ...(await api('apps/v1:deployments/web')),
    metadata: { name: 'web' },
    status: null,
  });
  const before = await live();
  const args = ['diff', 'web', './chart', '-n', namespace, '--set=edition=2', '--exit-code'];
  const { stdout } = await expectExit(1, belay(args, { kubeconfig: proxy.kubeconfig }));
  expect(writes).toEqual([]);
  expect(stdout).toContain('=== run ConfigMap migrate (hook: pre-upgrade)');

  await helm('upgrade', 'web', './chart', '--set=edition=2');
  const [real] = await changesBetween([before], [await live()], namespace);
  expect(edits(real?.diff ?? []).length).toBeGreaterThan(4);
  expect(edits(stdout.split('\n'))).toEqual(edits(real?.diff ?? []));
});

test.for(helmMajors)("Helm %i: drift is told from the chart's changes", async (major) => {
  const { run, changes, kubectl, launch, namespace } = await installed(major);
  await kubectl('scale deployment/web --replicas 3');
  await kubectl('delete configmap/web');
  // A server-side apply does not take a field back from another writer.
  const refused = major === 4 ? ' refused' : '';
  expect(await changes()).toEqual([
    'drift recreate ConfigMap web',
    `drift change Deployment.apps web${refused}`,
    'chart run ConfigMap migrate',
  ]);

  const { stdout } = await run(0, '--set=edition=2', '--force-conflicts');
  const [drift = '', chart = ''] = stdout.split('=== change Deployment.apps web').slice(1);
  expect(drift).toMatch(/^ \(drift\)/);
  expect(edits(drift.split('\n'))).toEqual(['+  replicas: 1', '-  replicas: 3']);
  expect(chart).toContain('app:2');
  expect(chart).not.toMatch(/^[-+].*replicas/m);
  expect(stdout).not.toContain('!!!');
  await expectExit(major === 4 ? 1 : 0, launch('helm', ['upgrade', 'web', './chart', '-n', namespace]).ended);
});

test.for(helmMajors)(
  'Helm %i: what would be deleted or recreated is marked, with its data',
  async (major) => {
    const claims =
      'claims: {lost: {}, kept: {helm.sh/resource-policy: keep}, hook: {helm.sh/hook: "pre-install,pre-upgrade"}}';
    const { changes, run } = await installed(major, claims);
    expect(await changes()).toContain('chart recreate PersistentVolumeClaim hook data');
    expect(await changes('--set=dropClaims=true,label=other')).toEqual(
      expect.arrayContaining([
        'chart recreate Deployment.apps web refused',
        'chart remove PersistentVolumeClaim lost data',
        'chart keep PersistentVolumeClaim kept',
        'chart remove PersistentVolumeClaim hook',
      ]),
    );
    expect((await run(0, '--set=dropClaims=true')).stdout).toContain(
      '=== remove PersistentVolumeClaim lost\n!!! HOLDS DATA',
    );
  },
);

test.for(helmMajors)('Helm %i: under --force, what others have added is shown as lost', async (major) => {
  const { run, patch, helm, api } = await installed(major);
  await run(0, '--force', '--exit-code');
  await patch('configmaps/web', { data: { theirs: 'kept-by-a-patch' } });
  await run(0, '--exit-code');
  expect(edits((await run(1, '--force', '--exit-code')).stdout.split('\n'))).toEqual([
    '-  theirs: kept-by-a-patch',
  ]);
  await helm('upgrade', 'web', './chart', '--force', ...(major === 4 ? ['--server-side=false'] : []));
  expect((await api('configmaps/web')).data.theirs).toBeUndefined();
});

test('secrets are hidden, also one that was edited by hand, and a generated one is named', async () => {
  const { run, patch } = await installed(3, 'salted: true');
  await patch('secrets/web', { stringData: { password: 'edited-by-hand' } });
  const { stdout, stderr } = await run(0, '--set=password=new-password');
  for (const secret of ['swordfish', 'edited-by-hand', 'new-password'])
    for (const form of [secret, btoa(secret)]) expect(stdout + stderr).not.toContain(form);
  expect(stdout).toContain('+  url: db://admin:(hidden, new)@db');
  expect(stdout).toContain('the chart generates salt anew at each upgrade');
});

test('a user who may only read gets the same changes, and a warning', async () => {
  const { changes, run, kubectl } = await installed(3);
  await kubectl('create role reader --verb get,list --resource secrets,configmaps,deployments');
  await kubectl('create rolebinding reader --role reader --user reader');
  await kubectl('scale deployment/web --replicas 3');
  const flags = ['--set=edition=2', '--kube-as-user=reader'];
  await eventually(async () =>
    expect((await run(0, ...flags)).stderr).toContain('you may not write these objects'),
  );
  expect(await changes(...flags)).toEqual(await changes('--set=edition=2'));
});

test("a plan's diff has CRDs, skips what plain Helm generated, and goes on after a failure", async () => {
  const { write, helm, belay, namespace } = await installed(4, 'salted: true');
  const crd = ropeKind(namespace).crd;
  const plan = (...components: string[]) =>
    write({
      'plan.yaml': `{apiVersion: belay/v1, kind: UpgradePlan, components: [${components.map((fields) => `{chart: ./chart, ${fields}}`).join()}]}`,
    });
  const diff = async (status: number) =>
    (
      await expectExit(
        status,
        belay(['diff', '--plan', 'plan.yaml', '-n', namespace, '--exit-code', '-o', 'json']),
      )
    ).json();

  plan('name: web');
  expect(await diff(0)).toMatchObject({ status: 'done', differs: false, components: [{ action: 'skip' }] });
  write({ 'chart/crds/rope.json': JSON.stringify(crd) });
  expect((await diff(0)).components[0].changes).toMatchObject([{ action: 'ignore' }]);
  plan('name: web, crds: apply', "name: other, values: {label: '{'}");
  expect(await diff(2)).toMatchObject({
    status: 'failed',
    components: [
      { differs: true, changes: [{ action: 'add' }] },
      { action: 'failed', error: { code: 'InvalidValues' } },
    ],
  });
  expect(await helm('history', 'web', '-o', 'json')).not.toContain('"revision":2');
});

test("the manual's commands", async (context) => {
  const { write, run } = await examplesWorkspace(context);
  write({
    ...valuesChart('chart'),
    'values.yaml': 'size: 1',
    'plan.yaml':
      '{apiVersion: belay/v1, kind: UpgradePlan, components: [{name: web, namespace: diffs, chart: ./chart}]}',
  });
  await run('helm install web ./chart -n diffs --create-namespace');
  const output = await run(adapted(example('docs/diff.md', 'belay diff web'), { '-n shop': '-n diffs' }));
  expect(output).toContain('diffs/web: 1 to change');
});
