import { expect, test } from 'vitest';
import { CustomMetrics, maxSeriesPerNamespace } from './custom.ts';

function start(timeToLive?: number) {
  const clock = { now: 0 };
  const metrics = new CustomMetrics(
    () => timeToLive,
    () => clock.now,
  );
  const workflow = {};
  const record = (sample, source = {}) =>
    metrics.record({ namespace: 'a', workflow, node: '', ...source }, [
      { name: 'm', help: 'Help', labels: {}, ...sample },
    ]);
  const samples = () =>
    metrics
      .text()
      .split('\n')
      .filter((line) => /^\w/.test(line))
      .map((line) => line.replace('argo_workflows_', ''));
  return { clock, metrics, workflow, record, samples };
}

const count = (value: number, labels = {}) => ({ type: 'counter', value, labels });
const gauge = (value: number, operation = 'Set') => ({ type: 'gauge', value, operation });
const observe = (value: number) => ({ type: 'histogram', value, buckets: [5, 1, 1] });

test.for([
  [[count(1), count(2.5)], ['m 3.5']],
  [
    [count(1, { a: '1', b: '2' }), count(1, { b: '2', a: '1', c: '' }), count(1)],
    ['m{a="1",b="2"} 2', 'm 1'],
  ],
  [[count(1, { a: 'x"} 1\n\\' })], [String.raw`m{a="x\"} 1\n\\"} 1`]],
  [[gauge(4), gauge(7), gauge(-2, 'Add')], ['m 5']],
  [
    [observe(1), observe(3), observe(9)],
    ['m_bucket{le="1"} 1', 'm_bucket{le="5"} 2', 'm_bucket{le="+Inf"} 3', 'm_sum 13', 'm_count 3'],
  ],
])('the samples %j', ([given, lines]) => {
  const { record, samples } = start();
  expect(given?.flatMap((sample) => record(sample))).toEqual([]);
  expect(samples()).toEqual(lines);
});

test.for([
  [count(1), gauge(1), 'has made it a counter'],
  [observe(1), { ...count(1), name: 'm_sum' }, 'clashes'],
  [{ ...count(1), name: 'm_count' }, observe(1), 'clashes'],
] as const)('a sample that would spoil the scrape is refused (%#)', ([first, second, reason]) => {
  const { record, samples } = start();
  record(first);
  const before = samples();
  expect(record(second)).toEqual([expect.stringContaining(reason)]);
  expect(samples()).toEqual(before);
});

test('a realtime gauge counts until its node ends, and goes if its run is left', () => {
  const { record, samples, clock, metrics, workflow } = start();
  record({ type: 'gauge', since: 0 }, { node: 'ends' });
  record({ type: 'gauge', since: 1000, name: 'left' });
  clock.now = 3000;
  expect(samples()).toEqual(['m 3', 'left 2']);
  record(gauge(3.5), { node: 'ends' });
  metrics.forget(workflow);
  clock.now = 9000;
  expect(samples()).toEqual(['m 3.5']);
});

test('a series goes after its time to live, unless it is running', () => {
  const { record, samples, clock } = start(1000);
  record(count(1));
  record({ type: 'gauge', since: 0, name: 'running' }, { node: 'n' });
  clock.now = 2000;
  expect(samples()).toEqual(['running 2']);
});

test("a namespace with too many series loses its oldest, and no other's", () => {
  const { record, samples } = start();
  record(count(1, { of: 'neighbour' }), { namespace: 'b' });
  for (let index = 0; index <= maxSeriesPerNamespace; index++) record(count(1, { of: String(index) }));
  expect(samples().slice(0, 2)).toEqual(['m{of="neighbour"} 1', 'm{of="1"} 1']);
  expect(samples()).toHaveLength(maxSeriesPerNamespace + 1);
});
