import { expect, test } from 'vitest';
import { workflow } from '../api/schemas.ts';
import { ticksFor, timeSpanOf } from './bars.ts';

const at = (second: number | undefined) => second && new Date(second * 1000).toISOString();
const times = (start?: number, end?: number) => ({ startedAt: at(start), finishedAt: at(end) });

function spanOf(status: object, steps: Record<string, object>) {
  const nodes = Object.entries(steps).map(([id, step]) => [id, { id, name: id, type: 'Pod', ...step }]);
  const metadata = { name: 'it', uid: 'it', creationTimestamp: '' };
  const parsed = workflow.parse({ metadata, status: { ...status, nodes: Object.fromEntries(nodes) } });
  const { length, bars } = timeSpanOf(parsed, 200_000);
  return [length / 1000, ...bars.map(({ step, start, end }) => `${step.id} ${start / 1000}-${end / 1000}`)];
}

test.for([
  [
    'by start, then by name',
    times(100, 130),
    { s10: times(110, 130), s9: times(110, 111), z: times(101, 102) },
    [30, 'z 1-2', 's9 10-11', 's10 10-30'],
  ],
  [
    'within one second, in the order in which they ran',
    times(100, 100),
    {
      'a.onExit': times(100, 100),
      a: times(100, 100),
      b: { ...times(100, 100), children: ['a'] },
      c: { ...times(100, 100), children: ['a', 'b'] },
    },
    [1, 'c 0-0', 'b 0-0', 'a 0-0', 'a.onExit 0-0'],
  ],
  ['a running step lasts until now', times(100), { a: times(150) }, [100, 'a 50-100']],
  [
    'a step that was left unfinished ends with its workflow',
    times(100, 120),
    { a: times(110) },
    [20, 'a 10-20'],
  ],
  ['a clock that is behind', times(300), { a: times(305) }, [5, 'a 5-5']],
  [
    'a step from before a retry',
    times(100, 110),
    { a: times(40, 50), b: times(100, 110) },
    [70, 'a 0-10', 'b 60-70'],
  ],
  ['less than a second', times(100, 100), { a: times(100, 100) }, [1, 'a 0-0']],
  [
    'groups, and steps that did not run',
    times(100, 110),
    { a: { type: 'DAG', ...times(100, 110) }, b: { phase: 'Skipped', ...times(100, 100) }, c: {} },
    [1],
  ],
] as const)('%s', ([, status, steps, expected]) => {
  expect(spanOf(status, steps)).toEqual(expected);
});

test.for([
  [1, [0]],
  [4, [0, 1, 2, 3]],
  [50, [0, 15, 30, 45]],
  [1500, [0, 600, 1200]],
  [864_000, [0, 259_200, 518_400, 777_600]],
] as const)('the ticks of %i seconds', ([seconds, ticks]) => {
  expect(ticksFor(seconds * 1000).map((tick) => tick / 1000)).toEqual(ticks);
});
