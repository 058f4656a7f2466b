import { describe, expect, test } from 'vitest';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt, withObjects, writeChart } from './chart.fixture.ts';
import { claimOwnedBy, configMap, defineRopes, failingHook, workload } from './objects.fixture.ts';
import { grant } from './rights.fixture.ts';
import { eventually, expectExit, openSite, type Site } from './site.fixture.ts';

const names = async (site: Site, objects: string): Promise<string[]> =>
  (await site.api(objects)).items
    .map(({ metadata }: { metadata: { name: string } }) => metadata.name)
    .filter((name: string) => name !== 'kube-root-ca.crt');

describe.concurrent.for(helmMajors)('Helm %i', (major) => {
  test('a later success leaves no object and no field of failed revisions, but data and what is to be kept', async (context) => {
    const site = await openSite(context, major);
    const { rope, path } = await defineRopes(site);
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
    await site.deploy(withObjects(...good));
    const { spec } = await site.api('apps/v1:deployments/web');
    await expectExit(1, site.upgrade(withObjects(...bad, failingHook), '--set=claims={data}'));
    await expectExit(1, site.upgrade(withObjects(configMap('second'), ...bad.slice(0, 2), failingHook)));
    await claimOwnedBy(site, 'of-database', await site.api(`${path}/database`));
    await site.patch('configmaps/taken-over', {
      metadata: { annotations: { 'meta.helm.sh/release-name': 'other' } },
    });

    const preview = await expectExit(0, site.upgrade(withObjects(...good), '--dry-run'));
    expect(preview.stdout).toContain('=== remove ConfigMap stray');
    const { json } = await expectExit(0, site.upgrade(withObjects(...good), '-o', 'json'));

    expect(await names(site, 'configmaps')).toEqual(['marked', 'taken-over', 'web']);
    expect(await names(site, path)).toEqual(['database', 'main']);
    expect(Object.keys(await site.claims())).toEqual(['data', 'of-database']);
    expect((await site.api('apps/v1:deployments/web')).spec).toEqual(spec);
    expect((await site.api(`${path}/main`)).spec).toEqual({ length: 50, dry: true });
    expect(
      json()
        .warnings.map((warning: string) => /^\S+ \w+/.exec(warning)?.[0])
        .toSorted(),
    ).toEqual([
      'ConfigMap marked',
      'PersistentVolumeClaim data',
      `Rope.${site.namespace}.belay.test database`,
    ]);
  });

  test('--atomic takes a new StatefulSet away, and keeps the claims that it would have taken along', async (context) => {
    const site = await openSite(context, major);
    await site.deploy();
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
    const upgrade = site.startUpgrade(withObjects(set, failingHook), ...gateAt(2), '--atomic');
    await site.atGate();
    await claimOwnedBy(site, 'data-web-0', await site.api('apps/v1:statefulsets/web'));
    await site.openGate();

    expect((await expectExit(1, upgrade.ended)).stderr).toContain(
      'keeping the claims of StatefulSet.apps web',
    );
    expect(await names(site, 'apps/v1:statefulsets')).toEqual([]);
    expect((await site.api('persistentvolumeclaims/data-web-0')).metadata).not.toHaveProperty(
      'ownerReferences',
    );
  });

  test('a generated password outlasts its failed revision, and so does what the next one refers to', async (context) => {
    const site = await openSite(context, major);
    await site.deploy();
    const login =
      '{{ if .Values.login }}{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: 1x{{ randAlpha 12 }} } }{{ end }}';
    writeChart(site.chart, '2.0.0', { 'templates/login.yaml': login });
    const secret = (name: string) => ({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name },
      stringData: { a: 'given' },
    });

    const undone = await expectExit(
      1,
      site.upgrade('--set=login=true', withObjects(failingHook), '--atomic'),
    );
    expect(undone.stderr).toContain('keeping Secret login');
    await expectExit(1, site.upgrade(withObjects(secret('used'), secret('unused'), failingHook)));
    await expectExit(
      0,
      site.upgrade(withObjects(workload('Deployment', { envFrom: [{ secretRef: { name: 'used' } }] }))),
    );
    expect((await names(site, 'secrets')).filter((name) => !name.startsWith('sh.helm'))).toEqual([
      'login',
      'used',
    ]);
  });

  test('--atomic keeps a paused Deployment, as Helm does', async (context) => {
    const site = await openSite(context, major);
    const paused = workload('Deployment', {}, { paused: true, replicas: 1 });
    await expectExit(0, site.upgrade(withObjects(paused), '--atomic', '--wait=legacy', '--timeout=20s'));
  });
});

describe.concurrent('Helm 3', () => {
  test('a stale field goes before Helm waits for the workload that it breaks', async (context) => {
    const site = await openSite(context, 3);
    await site.deploy(withObjects(workload('Deployment')));
    await expectExit(
      1,
      site.upgrade(withObjects(workload('Deployment', { command: ['false'] }), failingHook)),
    );

    const upgrade = site.startUpgrade(withObjects(workload('Deployment')), ...gateAt(3));
    await site.atGate();
    expect((await site.api('apps/v1:deployments/web')).spec.template.spec.containers[0]).not.toHaveProperty(
      'command',
    );
    await site.openGate();
    await expectExit(0, upgrade.ended);
  });

  test('but not before a hook that may still stop the upgrade', async (context) => {
    const site = await openSite(context, 3);
    await site.deploy(withObjects(workload('Deployment')));
    await expectExit(
      1,
      site.upgrade(withObjects(workload('Deployment', { command: ['false'] }), failingHook)),
    );
    const { spec } = await site.api('apps/v1:deployments/web');

    const stopped = await expectExit(
      1,
      site.upgrade(withObjects(workload('Deployment')), ...gateAt(3, 'pre-upgrade'), '--timeout=1s'),
    );
    expect(stopped.stderr).toMatch(/Job.batch gate: .*allow a longer --timeout/);
    expect((await site.api('apps/v1:deployments/web')).spec).toEqual(spec);
  });

  test('a delete that it swallowed fails the command, and names the object', async (context) => {
    const site = await openSite(context, 3);
    await site.deploy(
      withObjects({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'dropped' } }),
    );
    const user = await grant(site, ['secrets', 'configmaps', 'leases']);
    await site.create('rbac.authorization.k8s.io/v1:roles', {
      metadata: { name: 'reader' },
      rules: [{ apiGroups: [''], resources: ['serviceaccounts'], verbs: ['get'] }],
    });
    await site.create('rbac.authorization.k8s.io/v1:rolebindings', {
      metadata: { name: 'reader' },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'reader' },
      subjects: [{ kind: 'Group', name: 'system:authenticated' }],
    });

    const { json } = await expectExit(1, site.upgrade(user, '--set=message=v2', '-o', 'json'));
    expect(json().error).toMatchObject({
      code: 'CleanupFailed',
      message: expect.stringMatching(
        /revision 2 is deployed, but ServiceAccount dropped.*forbidden.*kubectl delete serviceaccount dropped/,
      ),
    });
    expect((await expectExit(0, site.upgrade(user))).stderr).toMatch(
      /ServiceAccount dropped.*is still there/,
    );
  });

  test('what a chart makes only while it is missing is no leftover', async (context) => {
    const site = await openSite(context, 3);
    await site.deploy();
    const once = `{{- if not (lookup "v1" "ConfigMap" .Release.Namespace "once") }}
${JSON.stringify(configMap('once', { 'helm.sh/hook': 'pre-upgrade' }))}
{{- end }}`;
    writeChart(site.chart, '2.0.0', { 'templates/once.yaml': once });
    await expectExit(1, site.upgrade(withObjects(failingHook)));
    await expectExit(0, site.upgrade('--set=message=v2'));
    await eventually(() => site.api('configmaps/once'));
  });

  test("a release whose records are in another controller's namespace is not copied there", async (context) => {
    const site = await openSite(context, 3);
    await site.deploy();
    await expectExit(1, site.upgrade(withObjects(failingHook)));
    for (const revision of [1, 2]) await site.rewrite(revision, (body) => (body.namespace = 'elsewhere'));

    for (const run of [() => site.recover('--rollback'), site.upgrade, () => site.upgrade('--dry-run')])
      expect((await expectExit(1, run())).stderr).toMatch(/its objects in elsewhere.*flux reconcile/);
    expect(await site.history()).toEqual(['deployed', 'failed']);
  });
});
