import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { eventually, expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors, type HelmMajor } from '../../harness/helm.ts';
import { startScratchCluster } from '../../harness/scratch-cluster.ts';
import { example } from '../docs/page.fixture.ts';
import { withObjects, writeChart } from './chart.fixture.ts';
import { autoscaler, ingress, movable, role } from './old-apis.fixture.ts';
import { testRelease, type TestRelease } from './release.fixture.ts';

interface Report {
  namespace: string;
  blocked: boolean;
  reason: string;
  remedy?: string;
  findings: { reason: string; remedy: string }[];
}

const tooOld = (name: string) =>
  `apiVersion: v2\nname: ${name}\nversion: 1.0.0\nkubeVersion: ">=1.19-0, <1.25-0"\n`;
const movedPaths = (id: string) => [
  'networking.k8s.io/v1:ingresses/web',
  'policy/v1:poddisruptionbudgets/web',
  'batch/v1:cronjobs/web',
  `/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/${id}`,
];
const waitingPaths = ['networking.k8s.io/v1:ingresses/web', 'autoscaling/v2:horizontalpodautoscalers/web'];

const contentsOf = (release: TestRelease, paths: string[]) =>
  Promise.all(paths.map((path) => release.api(path).then(({ spec, webhooks }) => spec ?? webhooks)));

/** Deletes the objects, and has plain Helm make them anew from the record of revision 1. */
async function expectSameWhenRecreated(release: TestRelease, paths: string[]) {
  const before = await contentsOf(release, paths);
  for (const path of paths) await release.api(path, { method: 'DELETE' });
  await release.helm('rollback', 'web', '1');
  expect(await contentsOf(release, paths)).toEqual(before);
}

test('releases of Kubernetes 1.21 are judged for 1.34 as 1.34 judges them, and are fixed', async (context) => {
  await using cluster = await startScratchCluster({ kubernetesVersion: '1.21.2' });
  const { kubeconfig } = cluster.sandbox;
  const install = async (
    major: HelmMajor,
    objects: (id: string) => object[],
    files: Record<string, string> = {},
  ) => {
    const release = await testRelease(context, major, { kubeconfig });
    writeChart(release.chart, '1.0.0', files);
    await release.deploy(withObjects(...objects(release.namespace)));
    return release;
  };
  const sets = await Promise.all(
    helmMajors.map(async (major) => ({
      // Helm trips neither on a stored install hook nor on a subchart's kubeVersion.
      sound: await install(major, () => [role('setup', 'pre-install')], {
        'charts/old/Chart.yaml': tooOld('old'),
      }),
      early: await install(major, movable),
      late: await install(major, movable),
      waiting: await install(major, () => [autoscaler, ingress('extensions/v1beta1'), role('web')]),
      hooked: await install(major, () => [role('teardown', 'pre-delete')]),
      constrained: await install(major, () => [], { 'Chart.yaml': tooOld('shop') }),
    })),
  );
  const all = sets.flatMap((set) => Object.values(set));
  const admin = await testRelease(context, 4, { kubeconfig });
  const reports = async (status: number, ...flags: string[]): Promise<Report[]> =>
    (await expectExit(status, admin.belay(['releases', '-A', '--check', '-o', 'json', ...flags]))).json()
      .releases;
  const reportOn = (list: Report[], { namespace }: TestRelease) =>
    list.find((each) => each.namespace === namespace);
  const run = (remedy = '') => admin.belay(remedy.replace(/.*: belay /, '').split(' '));
  const forEachSet = (check: (set: (typeof sets)[number]) => Promise<void>) => Promise.all(sets.map(check));

  await reports(0);
  const forecast = await reports(1, '--kube-version', 'v1.34');
  await forEachSet(async ({ early, late, waiting }) => {
    const { stderr } = await expectExit(0, run(reportOn(forecast, early)?.remedy));
    expect(stderr).toContain(`PodSecurityPolicy ${early.namespace} stays in the cluster`);
    // Helm still works on the old cluster, and the old chart only brings the finding back.
    const before = await contentsOf(early, movedPaths(early.namespace));
    await early.deploy(withObjects(...movable(early.namespace)));
    expect(await contentsOf(early, movedPaths(early.namespace))).toEqual(before);
    await expectExit(0, run(reportOn(forecast, early)?.remedy));

    const { stdout } = await expectExit(1, run(reportOn(forecast, waiting)?.remedy));
    expect(stdout).toMatch(/move Role .* not ready for Kubernetes v1.34 yet.*moves to autoscaling\/v2/s);
    const { uid } = (await waiting.api('networking.k8s.io/v1:ingresses/web')).metadata;
    await waiting.deploy('--reuse-values');
    // Plain Helm deletes an Ingress that changes its group, in a rollback too.
    await waiting.rewrite(
      2,
      (body) => (body.manifest = body.manifest.replace('extensions/', 'networking.k8s.io/')),
    );
    await expectExit(0, waiting.belay(['rollback', 'web']));
    expect((await waiting.api('networking.k8s.io/v1:ingresses/web')).metadata.uid).toBe(uid);

    const note = {
      apiVersion: `${late.namespace}.test/v1`,
      kind: 'Note',
      metadata: { name: 'a' },
      spec: { more: 1 },
    };
    await eventually(() => late.create(`${note.apiVersion}:notes`, note));
  });
  const expected = await reports(1, '--kube-version', '1.34');

  await cluster.sandbox.upgrade('1.34.3');
  for (const { env } of all) env.KUBECACHEDIR = admin.path('discovery');
  const found = await reports(1);
  const withoutRemedies = (list: Report[]) =>
    list.map((each) => ({
      ...each,
      remedy: !each.remedy,
      findings: each.findings.map(({ reason }) => reason),
    }));
  expect(withoutRemedies(found)).toEqual(withoutRemedies(expected));

  await forEachSet(async (set) => {
    const verdicts: Record<string, unknown> = {};
    for (const [name, release] of Object.entries(set)) {
      const { blocked, findings = [] } = reportOn(found, release) ?? {};
      const args = ['upgrade', 'web', release.chart, '--reset-values', '--dry-run=server'];
      const { stderr } = await release.startHelm(args).ended;
      const refusal = /current release manifest|chart requires kubeVersion|Error.*/.exec(
        stderr.replace('Error: UP', ''),
      );
      verdicts[name] = [blocked, ...findings.map(({ reason }) => reason), refusal?.[0]];
    }
    expect(verdicts).toEqual({
      sound: [false, undefined],
      early: [false, undefined],
      late: [true, 'current release manifest'],
      waiting: [true, 'current release manifest'],
      hooked: [false, expect.stringMatching(/hooks have Role .* helm uninstall would fail/), undefined],
      constrained: [false, expect.stringContaining('requires kubeVersion'), 'chart requires kubeVersion'],
    });
    await set.sound.helm('uninstall', 'web');
    const { stderr } = await expectExit(1, set.hooked.startHelm(['uninstall', 'web']).ended);
    expect(stderr).toContain('no matches for kind "Role"');
  });

  // An unreadable release is named, and stops no other.
  const labels = { owner: 'helm', name: 'web', status: 'deployed' };
  await admin.create('secrets', {
    metadata: { name: 'sh.helm.release.v1.web.v1', labels },
    data: { release: '' },
  });
  expect(reportOn(await reports(1, '--kube-version=1.36'), admin)?.reason).toContain('cannot be decoded');
  const migrate = (status: number, ...flags: string[]) =>
    expectExit(status, admin.belay(['recover', '--all', '-A', '--migrate-apis', '-o', 'json', ...flags]));
  const backups = () => readdirSync(admin.path('backups')).length;
  const [earlierBackups, dryRun] = [backups(), await migrate(1, '--dry-run')];
  expect(backups()).toBe(earlierBackups);
  const outcomes: { actions?: string[]; error?: { remedy: string } }[] = (await migrate(1)).json().releases;
  expect(JSON.stringify(dryRun.json().warnings)).toContain('PodSecurityPolicy');
  const summaries = (list: typeof outcomes) => list.map(({ actions, error }) => actions ?? error?.remedy);
  expect(summaries(outcomes)).toEqual(summaries(dryRun.json().releases));
  expect(backups() - earlierBackups).toBe(outcomes.flatMap(({ actions = [] }) => actions).length);

  await forEachSet(async ({ early, late, waiting, hooked, constrained }) => {
    await hooked.helm('uninstall', 'web');
    await expectSameWhenRecreated(early, movedPaths(early.namespace));
    await expectSameWhenRecreated(waiting, waitingPaths);

    // The next upgrade removes a field that had another name in the old version.
    const [, , , , definition] = JSON.parse(JSON.stringify(movable(late.namespace)));
    const version = { name: 'v1', served: true, storage: true };
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const { group, names } = definition.spec;
    const spec = {
      group,
      names,
      scope: 'Namespaced',
      preserveUnknownFields: false,
      versions: [{ ...version, schema }],
    };
    const rules = [{ host: 'shop.test' }];
    await late.deploy(
      withObjects(
        { ...ingress('networking.k8s.io/v1'), spec: { rules } },
        { ...definition, apiVersion: 'apiextensions.k8s.io/v1', spec },
      ),
    );
    expect((await late.api('networking.k8s.io/v1:ingresses/web')).spec).toEqual({ rules });
    // And the old schema, back in place, prunes nothing.
    await expectExit(0, late.belay(['rollback', 'web']));
    expect(
      (await late.api(`/apis/apiextensions.k8s.io/v1/customresourcedefinitions/notes.${group}`)).spec
        .versions,
    ).toMatchObject([{ additionalPrinterColumns: [{ jsonPath: '.spec.text' }] }]);
    expect((await late.api(`${group}/v1:notes/a`)).spec).toEqual({ more: 1 });
    await constrained.helm('upgrade', 'web', writeChart(constrained.chart));
  });
  await admin.api(admin.recordPath(1), { method: 'DELETE' });
  for (const line of example('docs/kubernetes-upgrades.md', 'belay releases').trim().split('\n'))
    await expectExit(0, admin.belay(line.split(' ').slice(1)));
  await reports(0, '--kube-version', '1.36');
});
