// The metrics that workflows define. Their labels differ from one sample to the next, which prom-client does not allow.
import { byCodePoint } from '@belay/core';
import type { CustomMeters } from '@belay/reconciler';
import type { Sample } from '@belay/workflow';

/** Argo's, so that dashboards and alerts keep working. */
const prefix = 'argo_workflows_';
/** A namespace that has more loses the series that it has updated least recently. A histogram's bucket counts as one. */
export const maxSeriesPerNamespace = 10_000;
const maxBuckets = 100;
const maxLabels = 30;
const defaultBuckets = [0, 5, 10, 25, 50, 75, 100, 250, 500, 750, 1000, 2500, 5000, 7500, 10_000];

interface Family {
  readonly name: string;
  readonly type: Sample['type'];
  readonly help: string;
  readonly buckets: readonly number[];
  /** By their labels, as they are written. */
  readonly series: Map<string, Series>;
}

interface Series {
  readonly family: Family;
  readonly labels: string;
  /** That of the workflow which made it. */
  readonly owner: Owner;
  updatedAt: number;
  /** Of a histogram, the sum. NaN until it has had a value. */
  value: number;
  /** Of a histogram: how many samples were at most each bucket, and then how many there were. */
  readonly counts: number[];
  /** Of a realtime gauge: when each node that shows in it began. The latest is shown. */
  readonly running: Set<Realtime>;
}

type Realtime = { readonly series: Series; readonly since: number };
/** The least recently updated series is first. */
type Owner = { readonly namespace: string; readonly series: Set<Series>; weight: number };

export class CustomMetrics implements CustomMeters {
  readonly #families = new Map<string, Family>();
  readonly #owners = new Map<string, Owner>();
  /** By run, and then by node. */
  readonly #realtime = new Map<object, Map<string, Realtime[]>>();
  readonly #timeToLive: () => number | undefined;
  readonly #now: () => number;

  constructor(timeToLive: () => number | undefined, now = Date.now) {
    this.#timeToLive = timeToLive;
    this.#now = now;
  }

  record(
    { namespace, workflow, node }: Parameters<CustomMeters['record']>[0],
    samples: readonly Sample[],
  ): string[] {
    const earlier = this.#realtime.get(workflow)?.get(node) ?? [];
    const [running, refusals]: [Realtime[], string[]] = [[], []];
    for (const sample of samples) {
      const refusal = this.#refusalOf(sample);
      if (refusal !== undefined) {
        refusals.push(`metric '${sample.name}': ${refusal}`);
        continue;
      }
      const series = this.#seriesOf(namespace, sample);
      if ('since' in sample) running.push({ series, since: sample.since });
      else add(series, sample);
    }
    for (const gauge of running) gauge.series.running.add(gauge);
    this.#stop(earlier);
    const nodes = this.#realtime.get(workflow) ?? new Map<string, Realtime[]>();
    if (running.length > 0) this.#realtime.set(workflow, nodes.set(node, running));
    else nodes.delete(node);
    return refusals;
  }

  forget(workflow: object): void {
    this.#stop([...(this.#realtime.get(workflow)?.values() ?? [])].flat());
    this.#realtime.delete(workflow);
  }

  /** In Prometheus' text format. */
  text(): string {
    const [now, lines]: [number, string[]] = [this.#now(), []];
    const expiredBefore = now - (this.#timeToLive() || Infinity);
    for (const { series } of this.#owners.values())
      for (const each of series)
        if (each.updatedAt < expiredBefore && each.running.size === 0) this.#remove(each);
    for (const { name, type, help, series } of this.#families.values()) {
      lines.push(`# HELP ${prefix}${name} ${escape(help, /\\/g)}`, `# TYPE ${prefix}${name} ${type}`);
      for (const each of series.values()) lines.push(...linesOf(each, now));
    }
    return lines.map((line) => `${line}\n`).join('');
  }

  #refusalOf(sample: Sample): string | undefined {
    const { name, type, labels } = sample;
    const taken = this.#families.get(name)?.type ?? type;
    if (taken !== type) return `another workflow has made it a ${taken}. Give it another name.`;
    // A histogram's series have these endings, and Prometheus drops a scrape in which two metrics share a name.
    const stem = name.replace(/_(bucket|sum|count)$/, '');
    const clash =
      (stem !== name && this.#families.get(stem)?.type === 'histogram') ||
      (type === 'histogram' &&
        ['bucket', 'sum', 'count'].some((ending) => this.#families.has(`${name}_${ending}`)));
    if (clash) return "its name clashes with that of a histogram's series. Give it another name.";
    if (Object.keys(labels).length > maxLabels) return `it has more than the limit of ${maxLabels} labels.`;
    return 'buckets' in sample && sample.buckets.length > maxBuckets
      ? `it has more than the limit of ${maxBuckets} buckets.`
      : undefined;
  }

  /** The first sample of a metric fixes its help and its buckets. */
  #seriesOf(namespace: string, sample: Sample): Series {
    const { name, type, help } = sample;
    const given = 'buckets' in sample ? (sample.buckets.length > 0 ? sample.buckets : defaultBuckets) : [];
    const buckets = [...new Set(given)].toSorted((a, b) => a - b);
    const family: Family = this.#families.get(name) ?? { name, type, help, buckets, series: new Map() };
    // To Prometheus, an empty label is an absent one.
    const labels = Object.entries(sample.labels)
      .filter(([, value]) => value !== '')
      .toSorted(([a], [b]) => byCodePoint(a, b))
      .map(([key, value]) => `${key}="${escape(value)}"`)
      .join();
    let series = family.series.get(labels);
    if (series === undefined) {
      const owner = this.#owners.get(namespace) ?? { namespace, series: new Set(), weight: 0 };
      const counts = type === 'histogram' ? [...family.buckets, Infinity].map(() => 0) : [];
      series = { family, labels, owner, updatedAt: 0, value: NaN, counts, running: new Set() };
      family.series.set(labels, series);
      this.#families.set(name, family);
      this.#owners.set(namespace, owner);
      owner.weight += 1 + counts.length;
    }
    const { owner } = series;
    series.updatedAt = this.#now();
    owner.series.delete(series);
    owner.series.add(series);
    for (const oldest of owner.series) {
      if (owner.weight <= maxSeriesPerNamespace) break;
      this.#remove(oldest);
    }
    return series;
  }

  #stop(gauges: readonly Realtime[]): void {
    for (const gauge of gauges) {
      const { series } = gauge;
      series.running.delete(gauge);
      if (series.running.size === 0 && Number.isNaN(series.value)) this.#remove(series);
    }
  }

  #remove(series: Series): void {
    const { family, owner, labels, counts } = series;
    if (!owner.series.delete(series)) return;
    owner.weight -= 1 + counts.length;
    family.series.delete(labels);
    if (family.series.size === 0) this.#families.delete(family.name);
    if (owner.series.size === 0) this.#owners.delete(owner.namespace);
  }
}

function add(series: Series, sample: Extract<Sample, { value: number }>): void {
  const isSet = sample.type === 'gauge' && sample.operation === 'Set';
  series.value = (isSet ? 0 : series.value || 0) + sample.value;
  for (const [index, count] of series.counts.entries())
    if (sample.value <= (series.family.buckets[index] ?? Infinity)) series.counts[index] = count + 1;
}

function linesOf({ family, labels, value, counts, running }: Series, now: number): string[] {
  const line = (ending: string, number: number, ...more: string[]): string => {
    const all = [labels, ...more].filter(Boolean).join();
    return `${prefix}${family.name}${ending}${all && `{${all}}`} ${number}`;
  };
  const latest = [...running].at(-1);
  if (family.type !== 'histogram') return [line('', latest ? Math.max(now - latest.since, 0) / 1000 : value)];
  return [
    ...counts.map((count, index) => line('_bucket', count, `le="${family.buckets[index] ?? '+Inf'}"`)),
    line('_sum', value),
    line('_count', counts.at(-1) ?? 0),
  ];
}

/** Lone surrogates are replaced now, or two labels could become the same as they are sent. */
function escape(text: string, special = /[\\"]/g): string {
  return Buffer.from(text).toString().replace(special, '\\$&').replaceAll('\n', '\\n');
}
