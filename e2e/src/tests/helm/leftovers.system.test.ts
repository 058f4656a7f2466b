import { describe, expect, test } from 'vitest';
import { eventually, expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt, withObjects, writeChart } from './chart.fixture.ts';
import { claimOwnedBy, configMap, defineRopes, failingHook, workload } from './objects.fixture.ts';
import { testRelease, type TestRelease } from './release.fixture.ts';
import { grant } from './rights.fixture.ts';

const names = async (release: TestRelease, objects: string): Promise<string[]> =>
  (await release.api(objects)).items
    .map(({ metadata }: { metadata: { name: string } }) => metadata.name)
    .filter((name: string) => name !== 'kube-root-ca.crt');

describe.concurrent.for(helmMajors)('Helm %i', (major) => {
  test('a later success leaves no object and no field of failed revisions, but data and what is to be kept', async (context) => {
    const release = await testRelease(context, major);
    const { rope, path } = await defineRopes(release);
    const good = [
      workload('Deployment', { env: [{ name: 'A', value: 'a' }] }),
      rope('main', { length: 50, dry: true }),
    ];
    const bad = [
      workload('Deployment', {
        env: [
          { name: 'A', value: 'a' },
          { name: 'B', value: 'b' },
        ],
        livenessProbe: { tcpSocket: { port: 1 } },
      }),
      rope('main', { length: 1, frayed: true }),
      ...['spare', 'database'].map((name) => rope(name)),
      configMap('hook', { 'helm.sh/hook': 'pre-upgrade' }),
      configMap('marked', { 'helm.sh/resource-policy': 'keep' }),
      ...['stray', 'taken-over'].map((name) => configMap(name)),
    ];
    await release.deploy(withObjects(...good));
    const { spec } = await release.api('apps/v1:deployments/web');
    await expectExit(1, release.upgrade(withObjects(...bad, failingHook), '--set=claims={data}'));
    await expectExit(1, release.upgrade(withObjects(configMap('second'), ...bad.slice(0, 2), failingHook)));
    await claimOwnedBy(release, 'of-database', await release.api(`${path}/database`));
    await release.patch('configmaps/taken-over', {
      metadata: { annotations: { 'meta.helm.sh/release-name': 'other' } },
    });

    const preview = await expectExit(0, release.upgrade(withObjects(...good), '--dry-run'));
    expect(preview.stdout).toContain('=== remove ConfigMap stray');
    const { json } = await expectExit(0, release.upgrade(withObjects(...good), '-o', 'json'));

    expect(await names(release, 'configmaps')).toEqual(['marked', 'taken-over', 'web']);
    expect(await names(release, path)).toEqual(['database', 'main']);
    expect(Object.keys(await release.claims())).toEqual(['data', 'of-database']);
    expect((await release.api('apps/v1:deployments/web')).spec).toEqual(spec);
    expect((await release.api(`${path}/main`)).spec).toEqual({ length: 50, dry: true });
    expect(
      json()
        .warnings.map((warning: string) => /^\S+ \w+/.exec(warning)?.[0])
        .toSorted(),
    ).toEqual([
      'ConfigMap marked',
      'PersistentVolumeClaim data',
      `Rope.${release.namespace}.belay.test database`,
    ]);
  });

  test('--atomic takes a new StatefulSet away, and keeps the claims that it would have taken along', async (context) => {
    const release = await testRelease(context, major);
    await release.deploy();
    const set = workload(
      'StatefulSet',
      {},
      {
        persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' },
        volumeClaimTemplates: [
          {
            metadata: { name: 'data' },
            spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
          },
        ],
      },
    );
    const upgrade = release.startUpgrade(withObjects(set, failingHook), ...gateAt(2), '--atomic');
    await release.atGate();
    await claimOwnedBy(release, 'data-web-0', await release.api('apps/v1:statefulsets/web'));
    await release.openGate();

    expect((await expectExit(1, upgrade.ended)).stderr).toContain(
      'keeping the claims of StatefulSet.apps web',
    );
    expect(await names(release, 'apps/v1:statefulsets')).toEqual([]);
    expect((await release.api('persistentvolumeclaims/data-web-0')).metadata).not.toHaveProperty(
      'ownerReferences',
    );
  });

  test('a generated password outlasts its failed revision, and so does what the next one refers to', async (context) => {
    const release = await testRelease(context, major);
    await release.deploy();
    const login =
      '{{ if .Values.login }}{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: 1x{{ randAlpha 12 }} } }{{ end }}';
    writeChart(release.chart, '2.0.0', { 'templates/login.yaml': login });
    const secret = (name: string) => ({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name },
      stringData: { a: 'given' },
    });

    const undone = await expectExit(
      1,
      release.upgrade('--set=login=true', withObjects(failingHook), '--atomic'),
    );
    expect(undone.stderr).toContain('keeping Secret login');
    await expectExit(1, release.upgrade(withObjects(secret('used'), secret('unused'), failingHook)));
    await expectExit(
      0,
      release.upgrade(withObjects(workload('Deployment', { envFrom: [{ secretRef: { name: 'used' } }] }))),
    );
    expect((await names(release, 'secrets')).filter((name) => !name.startsWith('sh.helm'))).toEqual([
      'login',
      'used',
    ]);
  });

  test('--atomic keeps a paused Deployment, as Helm does', async (context) => {
    const release = await testRelease(context, major);
    const paused = workload('Deployment', {}, { paused: true, replicas: 1 });
    await expectExit(0, release.upgrade(withObjects(paused), '--atomic', '--wait=legacy', '--timeout=20s'));
  });
});

describe.concurrent('Helm 3', () => {
  test('a stale field goes before Helm waits for the workload that it breaks', async (context) => {
    const release = await testRelease(context, 3);
    await release.deploy(withObjects(workload('Deployment')));
    await expectExit(
      1,
      release.upgrade(withObjects(workload('Deployment', { command: ['false'] }), failingHook)),
    );

    const upgrade = release.startUpgrade(withObjects(workload('Deployment')), ...gateAt(3));
    await release.atGate();
    expect(
      (await release.api('apps/v1:deployments/web')).spec.template.spec.containers[0],
    ).not.toHaveProperty('command');
    await release.openGate();
    await expectExit(0, upgrade.ended);
  });

  test('but not before a hook that may still stop the upgrade', async (context) => {
    const release = await testRelease(context, 3);
    await release.deploy(withObjects(workload('Deployment')));
    await expectExit(
      1,
      release.upgrade(withObjects(workload('Deployment', { command: ['false'] }), failingHook)),
    );
    const { spec } = await release.api('apps/v1:deployments/web');

    const stopped = await expectExit(
      1,
      release.upgrade(withObjects(workload('Deployment')), ...gateAt(3, 'pre-upgrade'), '--timeout=1s'),
    );
    expect(stopped.stderr).toMatch(/Job.batch gate: .*allow a longer --timeout/);
    expect((await release.api('apps/v1:deployments/web')).spec).toEqual(spec);
  });

  test('a delete that it swallowed fails the command, and names the object', async (context) => {
    const release = await testRelease(context, 3);
    await release.deploy(
      withObjects({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'dropped' } }),
    );
    const user = await grant(release, ['secrets', 'configmaps', 'leases']);
    await release.create('rbac.authorization.k8s.io/v1:roles', {
      metadata: { name: 'reader' },
      rules: [{ apiGroups: [''], resources: ['serviceaccounts'], verbs: ['get'] }],
    });
    await release.create('rbac.authorization.k8s.io/v1:rolebindings', {
      metadata: { name: 'reader' },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'reader' },
      subjects: [{ kind: 'Group', name: 'system:authenticated' }],
    });

    const { json } = await expectExit(1, release.upgrade(user, '--set=message=v2', '-o', 'json'));
    expect(json().error).toMatchObject({
      code: 'CleanupFailed',
      message: expect.stringMatching(
        /revision 2 is deployed, but ServiceAccount dropped.*forbidden.*kubectl delete serviceaccount dropped/,
      ),
    });
    expect((await expectExit(0, release.upgrade(user))).stderr).toMatch(
      /ServiceAccount dropped.*is still there/,
    );
  });

  test('what a chart makes only while it is missing is no leftover', async (context) => {
    const release = await testRelease(context, 3);
    await release.deploy();
    const once = `{{- if not (lookup "v1" "ConfigMap" .Release.Namespace "once") }}
${JSON.stringify(configMap('once', { 'helm.sh/hook': 'pre-upgrade' }))}
{{- end }}`;
    writeChart(release.chart, '2.0.0', { 'templates/once.yaml': once });
    await expectExit(1, release.upgrade(withObjects(failingHook)));
    await expectExit(0, release.upgrade('--set=message=v2'));
    await eventually(() => release.api('configmaps/once'));
  });

  test("a release whose records are in another controller's namespace is not copied there", async (context) => {
    const release = await testRelease(context, 3);
    await release.deploy();
    await expectExit(1, release.upgrade(withObjects(failingHook)));
    for (const revision of [1, 2]) await release.rewrite(revision, (body) => (body.namespace = 'elsewhere'));

    for (const run of [
      () => release.recover('--rollback'),
      release.upgrade,
      () => release.upgrade('--dry-run'),
    ])
      expect((await expectExit(1, run())).stderr).toMatch(/its objects in elsewhere.*flux reconcile/);
    expect(await release.history()).toEqual(['deployed', 'failed']);
  });
});
