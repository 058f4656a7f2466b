import type { RateLimit } from '@belay/kube';
import type { Controller, Meters } from '@belay/reconciler';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';

/** No label names a workflow or a namespace, so the number of series is fixed. */
export function createMetrics(
  rateLimit: RateLimit,
  controller: () => Pick<Controller, 'isLeader' | 'running'> | undefined,
): { registry: Registry; meters: Meters } {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry });
  const gauge = (name: string, help: string, read: () => number | boolean | undefined): void => {
    const metric: Gauge = new Gauge({
      name,
      help,
      registers,
      collect: () => metric.set(Number(read() ?? 0)),
    });
  };
  gauge('belay_leader', 'Whether this replica leads', () => controller()?.isLeader);
  gauge('belay_workflows_running', 'Workflows that this replica is running', () => controller()?.running);
  const requests: Counter = new Counter({
    name: 'belay_api_requests_total',
    help: 'Requests to the API server, those of steps included',
    registers,
    collect() {
      requests.reset();
      requests.inc(rateLimit.admitted);
    },
  });

  const finished = new Histogram({
    name: 'belay_workflow_duration_seconds',
    help: 'How long finished workflows took',
    labelNames: ['phase'],
    buckets: [1, 5, 30, 120, 600, 3600, 21_600],
    registers,
  });
  const writes = new Histogram({
    name: 'belay_status_write_seconds',
    help: "How long writes of a workflow's status took",
    registers,
  });
  const conflicts = new Counter({
    name: 'belay_status_conflicts_total',
    help: 'Status writes that met another writer',
    registers,
  });
  const meters: Meters = {
    workflowFinished: (phase, seconds) => finished.observe({ phase }, seconds),
    statusWritten: (seconds) => writes.observe(seconds),
    statusConflict: () => conflicts.inc(),
  };
  return { registry, meters };
}
