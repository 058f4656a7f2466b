import { formatDuration, listAt, sleep } from '@belay/core';
import { isRunning, outputOf } from '../harness/command.ts';
import { helmMajors, waitForHelmChild, writeChart } from '../harness/helm.ts';
import {
  belay,
  exec,
  medians,
  startBelay,
  starterChart,
  withHelm,
  type BenchmarkContext,
} from './measure.ts';
import { timeDifference, type Result } from './results.ts';

export async function* healthyUpgrade(base: BenchmarkContext): AsyncGenerator<Result> {
  for (const major of helmMajors) {
    const context = await withHelm(base, major);
    const chart = await starterChart(context);
    let edition = 0;
    const upgrade = (tool: string): string[] => [
      'upgrade',
      '--install',
      `${tool}-${major}`,
      chart,
      `--set=image.tag=v${edition++}`,
    ];
    const works = [() => belay(context, upgrade('belay')), () => exec(context, 'helm', upgrade('helm'))];
    for (const install of works) await install();
    const [ours = NaN, theirs = NaN] = await medians(9, ...works);
    yield timeDifference(`A healthy upgrade with Helm ${major}`, ['belay', ours], ['helm', theirs], {
      atMost: 0.4,
    });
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

/** In milliseconds. Helm survives a shorter outage. The long one shows whether Belay's backoff grows too far. */
const outages = [3000, 30_000];

export async function* retry(base: BenchmarkContext): AsyncGenerator<Result> {
  const chart = await writeChart(base.folder, 'long', longTemplate);
  for (const major of helmMajors) {
    const context = await withHelm(base, major);
    const release = `retry-${major}`;
    await exec(context, 'helm', ['install', release, chart]);
    for (const outage of outages) {
      const { readyAt, retriedAt } = await interruptedUpgrade(context, { release, chart, outage });
      const title = `Helm ${major}, with the API server restarted after ${formatDuration(outage)}`;
      yield timeDifference(title, ['retry at', retriedAt], ['ready at', readyAt], { atMost: 3 });
    }
  }
}

/** Milliseconds from the kill until `/readyz` answers well, and until there is a second Helm process. */
async function interruptedUpgrade(
  context: BenchmarkContext,
  { release, chart, outage }: { release: string; chart: string; outage: number },
): Promise<{ readyAt: number; retriedAt: number }> {
  const { sandbox, client } = context;
  const upgrade = startBelay(context, ['upgrade', release, chart]);
  try {
    const first = await waitForHelmChild(upgrade);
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

    const second = await waitForHelmChild(upgrade, { besides: first });
    const retriedAt = performance.now() - killedAt;
    await outputOf(upgrade);
    if (second === undefined)
      throw new Error('the outage did not interrupt Helm, so there was no retry to time');
    return { readyAt, retriedAt };
  } finally {
    upgrade.child.kill();
  }
}
