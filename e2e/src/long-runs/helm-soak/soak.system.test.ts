import { expect, test } from 'vitest';
import { outputOf, startCommand } from '../../harness/command.ts';
import { helmEnvironment, writeChart } from '../../harness/helm.ts';
import { launcher } from '../../harness/paths.ts';
import { startScratchCluster } from '../../harness/scratch-cluster.ts';
import { claimUids, template, wrongMarkers, wrongObjects } from './chart.ts';
import { planFaults } from './faults.ts';
import { describeOutcome } from './report.ts';
import { soak } from './soak.ts';

test('Belay gets every interrupted install and upgrade right, and plain Helm does not', async () => {
  const outcomes = await soak(planFaults('short', 12), { launcher });
  const [belay = [], helm = []] = ['belay', 'helm'].map((name) =>
    outcomes.filter(({ tool }) => tool === name),
  );

  expect(belay).toHaveLength(12);
  expect(belay.filter(({ problems }) => problems.length > 0).map(describeOutcome)).toEqual([]);
  // The controls: these faults do harm.
  expect(belay.some(({ leftUnfinished }) => leftUnfinished)).toBe(true);
  expect(helm.flatMap(({ problems }) => problems)).toContainEqual(expect.stringMatching(/^it is pending-/));
});

test('the checks see old content, a missing or leftover object, a skipped install, and a deleted claim', async () => {
  await using cluster = await startScratchCluster();
  const { sandbox, client, folder } = cluster;
  const env = { ...(await helmEnvironment(3, folder)), KUBECONFIG: sandbox.kubeconfig };
  const chart = await writeChart(folder, 'soak', template);
  await outputOf(startCommand(['helm', 'install', 'app', chart, '--set=edition=1'], { env }));

  expect(await wrongObjects(client, 'app', 1)).toEqual([]);
  expect(await wrongObjects(client, 'app', 2)).toEqual(
    expect.arrayContaining([
      ...['settings-0', 'key', 'web', 'hook', 'data-0'].map((name) => `${name} has other content`),
      'data-1 is missing',
      'only-1 should be gone',
    ]),
  );
  expect(await wrongMarkers(client, 'app', { upgraded: false })).toEqual([]);
  await outputOf(startCommand(['helm', 'install', 'late', chart, '--set=edition=1', '--no-hooks'], { env }));
  await outputOf(startCommand(['helm', 'upgrade', 'late', chart], { env }));
  expect(await wrongMarkers(client, 'late', { upgraded: false })).toEqual([
    ...['pre-install', 'post-install', 'is-install'].map((name) => `${name} is missing`),
    'pre-upgrade should not exist',
  ]);
  expect(await claimUids(client, 'app')).toHaveLength(1);
  await client.request({
    method: 'DELETE',
    path: '/api/v1/namespaces/default/persistentvolumeclaims/app-data-0',
  });
  expect(await claimUids(client, 'app')).toEqual([]);
});
