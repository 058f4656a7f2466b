import type { Load } from '@belay/reconciler';
import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

/** Namespaces come and go, so one that has been quiet for this long loses its series. */
const maxQuiet = 24 * 3600_000;

const counters = {
  workflows: {
    name: 'belay_workflows_finished_total',
    help: 'Workflows that have finished',
    label: 'phase',
    values: ['Succeeded', 'Failed', 'Error'],
  },
  steps: {
    name: 'belay_steps_finished_total',
    help: 'Steps that have finished',
    label: 'phase',
    values: ['Succeeded', 'Failed', 'Error'],
  },
  cron: {
    name: 'belay_cron_runs_total',
    help: "Tries at creating a CronWorkflow's run",
    label: 'result',
    values: ['created', 'failed'],
  },
  api: {
    name: 'belay_api_errors_total',
    help: 'Requests that the API server refused or did not answer',
    label: 'reason',
    values: ['denied', 'throttled', 'server_error', 'unreachable'],
  },
} as const;

const gauges = {
  workflows: { name: 'belay_workflows', help: 'Unfinished workflows', label: 'phase' },
  queued: { name: 'belay_queue_depth', help: 'Workflows that wait to start or to wake', label: 'queue' },
  locks: {
    name: 'belay_lock_users',
    help: 'Workflows and steps that hold or wait for locks',
    label: 'state',
  },
} as const;

const noLoad: Load = {
  workflows: { Pending: [], Running: [] },
  queued: { parallelism: [], capacity: [] },
  locks: { holding: [], waiting: [] },
};

type CounterKey = keyof typeof counters;

/** The metrics that have the label `namespace`. A namespace has every series, at zero, from when it is first seen. */
export class NamespaceMetrics {
  readonly #counters: ReadonlyMap<string, Counter>;
  readonly #gauges: readonly (readonly [keyof Load, Gauge])[];
  readonly #waits: Histogram;
  readonly #lastSeen = new Map<string, number>();

  constructor(registry: Registry) {
    const options = ({
      name,
      help,
      label,
    }: Record<'name' | 'help' | 'label', string>): {
      name: string;
      help: string;
      labelNames: string[];
      registers: Registry[];
    } => ({
      name,
      help,
      labelNames: ['namespace', label],
      registers: [registry],
    });
    this.#counters = new Map(
      Object.entries(counters).map(([key, each]) => [key, new Counter(options(each))]),
    );
    this.#gauges = (['workflows', 'queued', 'locks'] as const).map((key) => [
      key,
      new Gauge(options(gauges[key])),
    ]);
    this.#waits = new Histogram({
      name: 'belay_queue_wait_seconds',
      help: "How long workflows waited for the controller's capacity",
      labelNames: ['namespace'],
      buckets: [0.1, 1, 10, 60],
      registers: [registry],
    });
  }

  /** A `lasting` namespace never loses its series. */
  see(namespace: string, { lasting = false } = {}): void {
    const before = this.#lastSeen.get(namespace);
    this.#lastSeen.set(namespace, lasting ? Infinity : Math.max(before ?? 0, Date.now()));
    if (before !== undefined) return;
    this.#forEachSeries(namespace, (counter, labels) => counter.inc(labels, 0));
    this.#waits.zero({ namespace });
  }

  count(key: CounterKey, namespace: string, value: string): void {
    const { label, values } = counters[key];
    if (!values.some((each) => each === value)) return;
    this.see(namespace);
    this.#counters.get(key)?.inc({ namespace, [label]: value });
  }

  has(namespace: string): boolean {
    return this.#lastSeen.has(namespace);
  }

  waited(namespace: string, seconds: number): void {
    this.see(namespace);
    this.#waits.observe({ namespace }, seconds);
  }

  /** Call it before each scrape. A standby has no load. */
  refresh(load = noLoad): void {
    for (const namespace of new Set(Object.values(load.workflows).flat())) this.see(namespace);
    for (const [namespace, at] of this.#lastSeen) {
      if (Date.now() - at < maxQuiet) continue;
      this.#lastSeen.delete(namespace);
      this.#forEachSeries(namespace, (counter, labels) => counter.remove(labels));
      this.#waits.remove({ namespace });
    }
    for (const [key, gauge] of this.#gauges) {
      gauge.reset();
      const lists: Readonly<Record<string, readonly string[]>> = load[key];
      for (const [value, namespaces] of Object.entries(lists)) {
        for (const namespace of this.#lastSeen.keys())
          gauge.set({ namespace, [gauges[key].label]: value }, 0);
        for (const namespace of namespaces) gauge.inc({ namespace, [gauges[key].label]: value });
      }
    }
  }

  #forEachSeries(namespace: string, act: (counter: Counter, labels: Record<string, string>) => void): void {
    for (const [key, { label, values }] of Object.entries(counters)) {
      const counter = this.#counters.get(key);
      for (const value of values) if (counter) act(counter, { namespace, [label]: value });
    }
  }
}
