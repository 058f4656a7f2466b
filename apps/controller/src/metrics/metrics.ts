import type { ClientOptions, RateLimit } from '@belay/kube';
import type { Controller, Meters } from '@belay/reconciler';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { NamespaceMetrics } from './by-namespace.ts';
import { CustomMetrics } from './custom.ts';

interface Sources {
  readonly rateLimit: RateLimit;
  readonly controller: () =>
    | Pick<Controller, 'isLeader' | 'running' | 'awaitingArchive' | 'load'>
    | undefined;
  /** Of a series of a workflow's own metrics, in milliseconds. */
  readonly timeToLive: () => number | undefined;
}

export interface Metrics {
  readonly meters: Meters;
  readonly contentType: string;
  readonly text: () => Promise<string>;
  /** Gives a namespace its series for good. */
  readonly expect: (namespace: string) => void;
  readonly onApiFailure: NonNullable<ClientOptions['onFailure']>;
}

export function createMetrics({ rateLimit, controller, timeToLive }: Sources): Metrics {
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
  gauge(
    'belay_workflows_awaiting_archive',
    'Finished workflows that are not archived yet',
    () => controller()?.awaitingArchive,
  );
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
  for (const phase of ['Succeeded', 'Failed', 'Error']) finished.zero({ phase });
  const byNamespace = new NamespaceMetrics(registry);
  const custom = new CustomMetrics(timeToLive);
  // Requests that are in no namespace, or in one without workflows, count here.
  byNamespace.see('', { lasting: true });
  return {
    meters: {
      workflowSeen: (namespace) => byNamespace.see(namespace),
      workflowAdmitted: (namespace, seconds) => byNamespace.waited(namespace, seconds),
      workflowFinished(namespace, phase, seconds) {
        finished.observe({ phase }, seconds);
        byNamespace.count('workflows', namespace, phase);
      },
      stepFinished: (namespace, phase) => byNamespace.count('steps', namespace, phase),
      cronRun: (namespace, result) => byNamespace.count('cron', namespace, result),
      statusWritten: (seconds) => writes.observe(seconds),
      statusConflict: () => conflicts.inc(),
      custom,
    },
    contentType: registry.contentType,
    async text() {
      byNamespace.refresh(controller()?.load);
      return (await registry.metrics()) + custom.text();
    },
    expect: (namespace) => byNamespace.see(namespace, { lasting: true }),
    // A step may name any namespace in a request, and must not make series by that.
    onApiFailure: (namespace, status) =>
      byNamespace.count('api', byNamespace.has(namespace) ? namespace : '', reasonOf(status)),
  };
}

/** Empty for an answer that is part of ordinary work, such as a 404 or a 409. */
function reasonOf(status: number | undefined): string {
  if (status === undefined) return 'unreachable';
  if (status === 401 || status === 403) return 'denied';
  if (status === 429) return 'throttled';
  return status >= 500 ? 'server_error' : '';
}
