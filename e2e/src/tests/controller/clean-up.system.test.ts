import { describe, test } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { argo } from '../../harness/namespace.fixture.ts';
import { create, pause, pod, sequence } from '../../harness/specs.fixture.ts';
import { completedLabel, phaseLabel } from '../../harness/workflow-cluster.ts';
import { servedNamespace } from '../server/served.fixture.ts';

describe.concurrent('the controller', () => {
  test('keeps the newest workflows of each phase, as retentionPolicy says now', async (context) => {
    const { expect } = context;
    const ns = await servedNamespace(context, { retentionPolicy: { failed: 2 } });
    const expectLeft = (...names: string[]) =>
      expect.poll(() => ns.names('Workflow'), { timeout: 60_000 }).toEqual(names);
    await ns.submit('a-running', sequence({ pause }));
    for (const name of ['b-good', 'c-good']) await ns.run(name, sequence({ note: create('note-') }));
    for (const name of ['d-bad', 'e-bad', 'f-bad']) await ns.run(name, {});
    await expectLeft('a-running', 'b-good', 'c-good', 'e-bad', 'f-bad');
    await ns.configure({ retentionPolicy: { completed: 1, failed: 0 } });
    await expectLeft('a-running', 'c-good');
    await ns.controller.shutDown();
  });

  test('cleans up workflows that another controller finished, and then stops watching them', async (context) => {
    const { expect } = context;
    const ns = await servedNamespace(context);
    const finishedAt = new Date(Date.now() - 60_000).toISOString().replace(/\.\d+/, '');
    const finish = async (name: string, more: object) => {
      const { metadata } = await ns.submit(name, sequence({ pod }, more), {
        labels: { [completedLabel]: 'true', 'belay/clean-up-at': 'never' },
      });
      const ownerReferences = [
        { apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', name, uid: metadata.uid },
      ];
      const spec = { containers: [{ name: 'main', ...pod.container }], automountServiceAccountToken: false };
      await ns.make('Pod', name, { spec }, { ownerReferences, labels: { [`${argo}/workflow`]: name } });
      await ns.report(name, 0);
      const labels = { [phaseLabel]: 'Succeeded', 'belay/clean-up-at': null };
      await ns.patch('Workflow', name, { metadata: { labels }, status: { phase: 'Succeeded', finishedAt } });
    };
    await until(() => ns.find('ServiceAccount', 'default'));
    await finish('expired', { ttlStrategy: { secondsAfterSuccess: 30 } });
    await finish('later', { ttlStrategy: { secondsAfterSuccess: 3600 } });
    await finish('collected', { podGC: { strategy: 'OnWorkflowSuccess' } });
    await finish('plain', {});
    const dueTimes = async () =>
      (await ns.list('Workflow')).map(
        ({ metadata }) => `${metadata.name} ${metadata.labels['belay/clean-up-at']}`,
      );
    const polling = { timeout: 60_000 };
    await expect
      .poll(dueTimes, polling)
      .toEqual(['collected never', `later ${Date.parse(finishedAt) / 1000 + 3600}`, 'plain never']);
    await expect
      .poll(async () => (await ns.names('Pod')).filter((name) => name !== 'expired'), polling)
      .toEqual(['later', 'plain']);
    await ns.controller.shutDown();
  });
});
