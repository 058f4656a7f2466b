import { RateLimit } from '@belay/kube';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createMetrics } from './metrics.ts';

function start(controller?) {
  const rateLimit = new RateLimit(10);
  const metrics = createMetrics({ rateLimit, controller: () => controller, timeToLive: () => undefined });
  return { ...metrics, rateLimit, lines: async () => (await metrics.text()).split('\n') };
}

test('every metric has a series, at 0, while the controller starts', async () => {
  const metrics = start();
  metrics.expect('apps');
  const lines = await metrics.lines();
  const samples = lines.filter((line) => line.startsWith('belay_'));
  expect(samples.filter((line) => !line.endsWith(' 0'))).toEqual([]);
  const names = lines.flatMap((line) => /^# TYPE (belay_\w+)/.exec(line)?.[1] ?? []);
  expect(names.filter((name) => !samples.some((line) => line.startsWith(name)))).toEqual([]);
  expect(samples).toContain('belay_workflows_finished_total{namespace="apps",phase="Error"} 0');
});

test('the metrics follow the controller, and a scrape changes none of them', async () => {
  const load = {
    workflows: { Pending: ['a'], Running: ['a', 'a', 'b'] },
    queued: { parallelism: ['a'], capacity: [] },
    locks: { holding: ['b'], waiting: ['a', 'a'] },
  };
  const { meters, rateLimit, lines, onApiFailure } = start({ isLeader: true, running: 3, load });
  await rateLimit.admit(undefined);
  meters.workflowFinished('a', 'Failed', 7);
  meters.statusWritten(0.25);
  meters.statusConflict();
  for (const status of [404, 409, 503]) onApiFailure('a', status);
  onApiFailure('made-up-by-a-step', 403);
  await lines();
  expect(await lines()).toEqual(
    expect.arrayContaining([
      'belay_leader 1',
      'belay_workflows_running 3',
      'belay_api_requests_total 1',
      'belay_workflow_duration_seconds_bucket{le="5",phase="Failed"} 0',
      'belay_workflow_duration_seconds_bucket{le="30",phase="Failed"} 1',
      'belay_status_write_seconds_sum 0.25',
      'belay_status_conflicts_total 1',
      'belay_workflows{namespace="a",phase="Running"} 2',
      'belay_workflows{namespace="b",phase="Pending"} 0',
      'belay_queue_depth{namespace="a",queue="parallelism"} 1',
      'belay_lock_users{namespace="a",state="waiting"} 2',
      'belay_workflows_finished_total{namespace="a",phase="Failed"} 1',
      'belay_api_errors_total{namespace="a",reason="server_error"} 1',
      'belay_api_errors_total{namespace="",reason="denied"} 1',
    ]),
  );
});

test('a namespace that has been quiet for a day loses its series', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const metrics = start();
  metrics.expect('watched');
  metrics.meters.workflowFinished('gone', 'Succeeded', 1);
  expect(await metrics.text()).toContain('"gone"');
  vi.setSystemTime(Date.now() + 25 * 3600_000);
  expect(await metrics.text()).not.toContain('"gone"');
  expect(await metrics.text()).toContain('"watched"');
});
