import { formatDuration, listAt, sleep } from '@belay/core';
import { KubeClient, loadAccess } from '@belay/kube';
import { isRunning, outputOf } from '../harness/command.ts';
import { helmMajors, helmUpgradeUnder, writeChart } from '../harness/helm.ts';
import { starterChart } from './chart.ts';
import { belay, exec, medians, startBelay, withHelm, type Bench, type Comparison } from './measure.ts';

export async function* healthyUpgrade(plain: Bench): AsyncGenerator<Comparison> {
  for (const major of helmMajors) {
    const bench = await withHelm(plain, major);
    const chart = await starterChart(bench);
    let edition = 0;
    const upgrade = (tool: string): string[] => [
      'upgrade',
      '--install',
      `${tool}-${major}`,
      chart,
      `--set=image.tag=v${edition++}`,
    ];
    const works = [() => belay(bench, upgrade('belay')), () => exec(bench, 'helm', upgrade('helm'))];
    for (const install of works) await install();
    const [ours = NaN, theirs = NaN] = await medians(9, ...works);
    yield {
      title: `A healthy upgrade with Helm ${major}`,
      first: { label: 'belay', milliseconds: ours },
      second: { label: 'helm', milliseconds: theirs },
      target: { atMostLonger: 400 },
    };
  }
}

/** Enough objects that Helm is still writing them when the server is killed. */
const longTemplate = `{{- range $index := until 100 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $.Release.Name }}-{{ $index }}}
data: {revision: "{{ $.Release.Revision }}"}
{{- end }}
`;

/** Helm can ride out a shorter one. The long one shows whether the pauses between probes grow too far. */
const outages = [3000, 30_000];

export async function* retry(plain: Bench): AsyncGenerator<Comparison> {
  const chart = await writeChart(plain.folder, 'long', longTemplate);
  for (const major of helmMajors) {
    const bench = await withHelm(plain, major);
    const release = `retry-${major}`;
    await exec(bench, 'helm', ['install', release, chart]);
    for (const outage of outages) {
      const { readyAt, retriedAt } = await interruptedUpgrade(bench, { release, chart, outage });
      yield {
        title: `Helm ${major}, with the API server restarted after ${formatDuration(outage)}`,
        first: { label: 'retry at', milliseconds: retriedAt },
        second: { label: 'ready at', milliseconds: readyAt },
        target: { atMostLonger: 3000 },
      };
    }
  }
}

/** Milliseconds from the kill until `/readyz` answers well, and until there is a second Helm process. */
async function interruptedUpgrade(
  bench: Bench,
  { release, chart, outage }: { release: string; chart: string; outage: number },
): Promise<{ readyAt: number; retriedAt: number }> {
  const { sandbox } = bench;
  const client = new KubeClient(await loadAccess({ kubeconfig: sandbox.kubeconfig }));
  const upgrade = startBelay(bench, ['upgrade', release, chart]);
  try {
    const first = await helmUpgradeUnder(upgrade);
    const pending = {
      path: '/api/v1/secrets',
      query: { labelSelector: `name=${release},status=pending-upgrade` },
    };
    while (isRunning(upgrade.child) && listAt(await client.request(pending), 'items').length === 0)
      await sleep(10);
    await sandbox.killApiServer();
    const killedAt = performance.now();
    await sleep(outage);
    await sandbox.startApiServer();
    const readyAt = performance.now() - killedAt;

    const second = await helmUpgradeUnder(upgrade, { besides: first });
    const retriedAt = performance.now() - killedAt;
    await outputOf(upgrade);
    if (second === undefined)
      throw new Error('the outage did not interrupt Helm, so there was no retry to time');
    return { readyAt, retriedAt };
  } finally {
    upgrade.child.kill();
    client.close();
  }
}
