import { expect, test } from 'vitest';
import { surplusOf } from './retention-policy.ts';

const entries = ['Succeeded', 'Failed', 'Succeeded', 'Error', 'Failed', 'Succeeded', 'Succeeded'].map(
  (phase, index) => ({
    target: Object({ namespace: `team-${index % 2}`, name: `run-${index}` }),
    version: '1',
    labels: { 'workflows.argoproj.io/phase': phase },
    createdAt: index,
    isBeingDeleted: index === 6,
  }),
);

test.for([
  [{}, []],
  [{ completed: 3 }, []],
  [{ completed: 1 }, ['run-2', 'run-0']],
  [{ failed: 1, errored: 0 }, ['run-1', 'run-3']],
] as const)('%j deletes %j', ([policy, names]) => {
  expect(surplusOf(entries, policy).map(({ target }) => target.name)).toEqual(names);
});
