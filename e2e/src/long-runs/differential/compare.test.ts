import { expect, test } from 'vitest';
import { compareDeploys, compareDryRuns } from './compare.ts';

/** `a` is a run of the hook a, and `-a` its deletion. */
const withHooks = (events: string) => ({
  state: {},
  hooks: events
    .split(' ')
    .map((event) => ({ type: event.startsWith('-') ? 'DELETED' : 'ADDED', hook: event.replace('-', '') })),
});

test.each([
  ['a -a b', false, true],
  ['a b', false, false],
  ['a -a a -a b', false, false],
  ['a -a a -a b', true, true],
  ['a -a', true, false],
  ['b a -a', true, false],
  ['a -a c b', true, false],
])(
  "beside Helm's hooks a -a b, those of %s with interrupted=%s are the same: %s",
  (events, interrupted, same) => {
    expect(compareDeploys(withHooks('a -a b'), withHooks(events), interrupted)).toHaveLength(same ? 0 : 1);
  },
);

test('a difference names its place and both values', () => {
  const helm = { state: { web: { text: 'one\ntwo', list: [1] }, lost: true }, hooks: [] };
  const belay = { state: { web: { text: 'one\ntwo\nthree', list: [2] }, extra: true }, hooks: [] };
  expect(compareDeploys(helm, belay, false)).toEqual([
    'web > text > line 3\n  Helm:  absent\n  Belay: "three"',
    'web > list > 0\n  Helm:  1\n  Belay: 2',
    'lost\n  Helm:  true\n  Belay: absent',
    'extra\n  Helm:  absent\n  Belay: true',
  ]);
});

const passes = { passed: true, stderr: '', writes: [] };
const fails = (stderr: string) => ({ ...passes, passed: false, stderr });

test.each([
  ['both pass', passes, passes, 0],
  ['both give the reason', fails('Error: taken'), fails('it is taken'), 0],
  ['only Helm refuses', fails('taken'), passes, 1],
  ['only Belay refuses', passes, fails('taken'), 1],
  ["Belay lacks Helm's reason", fails('taken'), fails('no'), 1],
  ['Belay writes', passes, { ...passes, writes: ['POST /api/v1/namespaces'] }, 1],
])('dry runs in which %s', (_name, helm, belay, count) => {
  expect(compareDryRuns(helm, belay, 'taken')).toHaveLength(count);
});
