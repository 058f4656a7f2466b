import { RateLimit } from '@belay/kube';
import { expect, test } from 'vitest';
import { createMetrics } from './metrics.ts';

test('the metrics are 0 while the controller starts', async () => {
  const { registry } = createMetrics(new RateLimit(10), () => undefined);
  expect((await registry.metrics()).split('\n')).toEqual(
    expect.arrayContaining(['belay_leader 0', 'belay_workflows_running 0', 'belay_api_requests_total 0']),
  );
});

test('the metrics follow the controller, and a scrape changes none of them', async () => {
  const rateLimit = new RateLimit(10);
  const { registry, meters } = createMetrics(rateLimit, () => ({ isLeader: true, running: 3 }));
  await rateLimit.admit(undefined);
  meters.workflowFinished('Failed', 7);
  meters.statusWritten(0.25);
  meters.statusConflict();
  await registry.metrics();
  expect((await registry.metrics()).split('\n')).toEqual(
    expect.arrayContaining([
      'belay_leader 1',
      'belay_workflows_running 3',
      'belay_api_requests_total 1',
      'belay_workflow_duration_seconds_bucket{le="5",phase="Failed"} 0',
      'belay_workflow_duration_seconds_bucket{le="30",phase="Failed"} 1',
      'belay_status_write_seconds_sum 0.25',
      'belay_status_conflicts_total 1',
    ]),
  );
});
