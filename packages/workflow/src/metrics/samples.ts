// What a workflow's own `metrics` add to the controller's.
import { BelayError } from '@belay/core';
import { evaluateWhen, type Scope } from '@belay/expressions';
import { isMetricName, type Metric } from './schema.ts';

export type Measurement =
  | { readonly type: 'counter'; readonly value: number }
  | { readonly type: 'gauge'; readonly value: number; readonly operation: 'Set' | 'Add' }
  /** The seconds since this time, whenever it is read. */
  | { readonly type: 'gauge'; readonly since: number }
  | { readonly type: 'histogram'; readonly value: number; readonly buckets: readonly number[] };

export type Sample = Measurement & {
  readonly name: string;
  readonly help: string;
  readonly labels: Readonly<Record<string, string>>;
};

export interface Samples {
  readonly samples: readonly Sample[];
  /** A metric that cannot be worked out never fails its workflow. */
  readonly problems: readonly string[];
}

/** When each variable that a realtime gauge may show began to count. Given only while the node or workflow runs. */
export type Clocks = ReadonlyMap<string, number>;

const maxLabelLength = 1024;

/** With `clocks`, only the realtime gauges. */
export function samplesOf(metrics: readonly Metric[], scope: Scope, clocks?: Clocks): Samples {
  const [samples, problems]: [Sample[], string[]] = [[], []];
  const fill = (text = ''): string => scope.fill(text, { strict: true });
  for (const metric of metrics) {
    if (clocks && !metric.gauge?.realtime) continue;
    try {
      if (evaluateWhen(fill(metric.when)))
        samples.push({ ...measure(metric, fill, clocks), ...identify(metric, fill) });
    } catch (error) {
      if (!(error instanceof BelayError)) throw error;
      problems.push(`metric '${metric.name}': ${error.message}`);
    }
  }
  return { samples, problems };
}

type Fill = (text: string | undefined) => string;

function identify(metric: Metric, fill: Fill): Omit<Sample, keyof Measurement> {
  const name = fill(metric.name);
  const labels = (metric.labels ?? []).map(({ key, value }) => [fill(key), fill(value)] as const);
  const invalid = [name, ...labels.map(([key]) => key)].find((each) => !isMetricName(each));
  if (invalid !== undefined) throw problem(`'${invalid.slice(0, 100)}' is not a valid name`);
  for (const [key, value] of labels) {
    if (key.startsWith('__') || (key === 'le' && metric.histogram))
      throw problem(`the label '${key}' is reserved`);
    if (name.length + key.length + value.length > maxLabelLength)
      throw problem(
        `the label '${key.slice(0, 100)}' is longer than the limit of ${maxLabelLength} characters`,
      );
  }
  return { name, help: fill(metric.help).slice(0, maxLabelLength), labels: Object.fromEntries(labels) };
}

function measure({ counter, gauge, histogram }: Metric, fill: Fill, clocks: Clocks | undefined): Measurement {
  if (gauge && clocks) {
    const since = clocks.get(/^\{\{\s*(\S+?)\s*\}\}$/.exec(gauge.value ?? '')?.[1] ?? '');
    if (since !== undefined) return { type: 'gauge', since };
    throw problem('a realtime gauge can show only {{duration}} or {{workflow.duration}}');
  }
  const value = numberIn(fill((gauge ?? histogram ?? counter)?.value));
  if (gauge) {
    const { operation, realtime } = gauge;
    if (realtime || (operation !== 'Add' && operation !== 'Sub'))
      return { type: 'gauge', value, operation: 'Set' };
    return { type: 'gauge', value: operation === 'Sub' ? -value : value, operation: 'Add' };
  }
  if (histogram) return { type: 'histogram', value, buckets: (histogram.buckets ?? []).map(numberIn) };
  if (value < 0) throw problem('a counter cannot go down');
  return { type: 'counter', value };
}

/** The text may be a step's output, so a message does not quote it. */
export function numberIn(text: string): number {
  if (text.trim() !== '' && Number.isFinite(Number(text))) return Number(text);
  throw problem('its value is not a number');
}

function problem(reason: string): BelayError {
  return new BelayError('InvalidWorkflow', reason);
}
