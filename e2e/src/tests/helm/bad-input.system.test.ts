import { mkdirSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import { writeChart } from './chart.fixture.ts';
import { testRelease } from './release.fixture.ts';

const upgrade = 'upgrade web ./chart';

test.concurrent.for<[string, RegExp, Record<string, string>?]>([
  [upgrade, /no helm on PATH.*Install Helm/, { PATH: '/nonexistent' }],
  [upgrade, /HELM_DRIVER is 'sql'.*secret or configmap/, { HELM_DRIVER: 'sql' }],
  ['releases', /HELM_DRIVER is 'memory'/, { HELM_DRIVER: 'memory' }],
  [upgrade, /no kubeconfig was found.*--kubeconfig/, { KUBECONFIG: '/nonexistent' }],
  [upgrade, /nonexistent: cannot make a temporary folder.*Set TMPDIR/, { TMPDIR: '/nonexistent' }],
  ['upgrade web', /takes a release and a chart/],
  ['upgrade Web_1 ./chart', /not a release name/],
  ['upgrade web ./absent', /absent: there is no chart at this path/],
  ['upgrade web absent/shop', /cannot fetch the chart.*absent/],
  ['upgrade web ./bin', /does not load.*Chart.yaml.*helm lint/],
  ['upgrade web ./list.yaml', /list.yaml: the chart does not load/],
  ['upgrade web ./signed.tgz', /cannot copy signed.tgz.prov/],
  ['upgrade web ./needy', /missing in charts.*--dependency-update/],
  ['upgrade web ./unparsable', /parse error at \(shop.templates.bad.yaml:1\)/],
  ['upgrade web ./circular', /circular: .*templates.up links to a folder that holds it/],
  ['upgrade web ./needy -n absent --create-namespace', /missing in charts/],
  [`${upgrade} --show-notes --hide-notes`, /contradict/],
  [`${upgrade} -f absent.yaml`, /absent.yaml/],
  [`${upgrade} -f chart`, /chart.*(folder|directory)/],
  [`${upgrade} -f broken.yaml`, /failed to parse broken.yaml.*line \d/],
  [`${upgrade} -f list.yaml`, /failed to parse list.yaml/],
  [`${upgrade} -f -`, /standard input: the pipe was empty/],
  [`${upgrade} -f http://[`, /cannot fetch it/],
  [`${upgrade} --set-file text=absent.txt`, /absent.txt/],
  [`${upgrade} --set hunter2`, /--set/],
  [`${upgrade} --set-json a={hunter2`, /--set-json/],
  [`${upgrade} --wiat`, /unknown flag --wiat.*--wait/],
  [`${upgrade} --pasword=hunter2`, /unknown flag --pasword.*--password/],
  [`${upgrade} --timeout soon`, /soon/],
  [`${upgrade} --deadline soon`, /soon/],
  [`${upgrade} --attempts 0`, /number of attempts/],
  [`${upgrade} --recovery sideways`, /forward or rollback/],
  [`${upgrade} --qps many`, /--qps/],
  [`${upgrade} --labels name=x`, /reserved label/],
  [`${upgrade} --server-side maybe`, /server-side/],
  [`${upgrade} --post-renderer absent`, /absent/],
  [`${upgrade} --kube-context absent`, /no context 'absent'/],
  [`${upgrade} -n absent`, /namespace absent does not exist.*--create-namespace/],
  [`${upgrade} -n Not/Valid --create-namespace`, /Not.Valid/],
  ['recover web', /no such release.*belay releases -A/],
  ['recover web --no-hooks', /Add --rollback/],
  ['recover web --wait', /--wait has no meaning here/],
  ['recover --all web', /either a release or --all/],
  ['recover --all --rollback', /for one release/],
  ['recover --all --kube-version 1.36', /Add --migrate-apis/],
  ['rollback web', /no such release/],
  ['rollback web latest', /'latest' is not a revision/],
  ['rollback web --set password=hunter2', /--set has no meaning in a rollback/],
  ['releases --kube-version 1.99', /1.99 is unknown/],
  ['releases --kube-version 1.21', /already runs Kubernetes 1.34/],
  ['releases web', /expected no argument/],
])('%s is refused with %s', async ([line, message, env], context) => {
  const release = await testRelease(context, 4);
  release.file('broken.yaml', 'password: "hunter2\n');
  release.file('list.yaml', '- hunter2\n');
  release.file('signed.tgz', '');
  mkdirSync(release.path('signed.tgz.prov'));
  writeChart(release.path('unparsable'), '1.0.0', { 'templates/bad.yaml': '{{ if }}' });
  symlinkSync('..', `${writeChart(release.path('circular'))}/templates/up`);
  writeChart(release.path('needy'), '1.0.0\ndependencies: [{name: db, version: 1.0.0}]');

  const { stdout, stderr } = await expectExit(2, release.belay(line.split(' '), { env: env ?? {} }));
  expect(stderr.match(/^error: .*/gm)).toEqual([expect.stringMatching(message)]);
  expect(stderr).not.toMatch(/hunter2|belay-helm-/);
  expect(stdout).toBe('');
  expect(await release.history()).toEqual([]);
});
