import { expect, test } from 'vitest';
import { lockUsesOf, parseLockId, usageOf } from './usage.ts';

const [mutex, semaphore] = ['a/Mutex/db', 'b/ConfigMap/limits/deploys'];
const blocked = (id: string, more = {}) => ({ synchronizationStatus: { waiting: id }, ...more });
const holds = (holder: string) => ({ mutex: { holding: [{ mutex, holder }] } });
const waits = { mutex: { waiting: [{ mutex }] } };
const workflow = (name: string, status: object, { priority = 0, created = '1' } = {}) => ({
  metadata: { namespace: 'a', name, creationTimestamp: created },
  spec: { priority },
  status: { phase: 'Running', ...status },
});

function described(...workflows: ReturnType<typeof workflow>[]) {
  return usageOf(workflows.flatMap(lockUsesOf)).map(({ id, holders, waiters }) => {
    const [holding, waiting] = [holders, waiters].map((users) =>
      users
        .map((user) => [user.workflow, ...(user.callers ?? []), user.step].filter(Boolean).join('.'))
        .join(),
    );
    return `${id}: ${holding} < ${waiting}`;
  });
}

test.for([
  ['a workflow holds', { synchronization: holds('a/w') }, [`${mutex}: w < `]],
  [
    'a step holds',
    { synchronization: holds('a/w/n'), nodes: { n: { displayName: 's' } } },
    [`${mutex}: w.s < `],
  ],
  [
    'a step holds, inside two others',
    {
      synchronization: holds('a/w/n'),
      nodes: {
        w: { name: 'w', displayName: 'w' },
        eu: { displayName: 'europe', boundaryID: 'w' },
        db: { displayName: 'migrate', boundaryID: 'eu' },
        n: { displayName: 's', boundaryID: 'db' },
      },
    },
    [`${mutex}: w.europe.migrate.s < `],
  ],
  [
    'a step is inside itself',
    { synchronization: holds('a/w/n'), nodes: { n: { displayName: 's', boundaryID: 'n' } } },
    [`${mutex}: w.s < `],
  ],
  ['a workflow waits', { phase: 'Pending', synchronization: waits }, [`${mutex}:  < w`]],
  [
    'one step holds, and waits only for parallelism; another waits',
    {
      synchronization: { mutex: { ...holds('a/w/n').mutex, ...waits.mutex } },
      nodes: { n: blocked(mutex), m: blocked(mutex), other: {} },
    },
    [`${mutex}: w.n < w.m`],
  ],
  [
    'a step waits for two locks, of which the second is full',
    {
      synchronization: { ...waits, semaphore: { waiting: [{ semaphore }] } },
      nodes: { n: blocked(mutex, { message: `Waiting for ${semaphore} lock` }) },
    },
    [`${mutex}:  < w.n`, `${semaphore}:  < w.n`],
  ],
  [
    'a semaphore has two holders',
    { synchronization: { semaphore: { holding: [{ semaphore, holders: ['a/w/n', 'a/w/m'] }] } } },
    [`${semaphore}: w.n,w.m < `],
  ],
  ['a status was copied from another workflow', { synchronization: holds('a/w2') }, []],
  ['a workflow was reset', { phase: '', synchronization: holds('a/w') }, []],
  ['a workflow has ended', { phase: 'Failed', synchronization: holds('a/w') }, []],
  ['a status is malformed', { synchronization: { mutex: 3 }, nodes: 'none' }, []],
] as const)('%s', ([, status, expected]) => {
  expect(described(workflow('w', status))).toEqual(expected);
});

test('waiters go by priority, then by age, then by arrival', () => {
  const nodes = { late: blocked(mutex, { startedAt: '6' }), early: blocked(mutex, { startedAt: '5' }) };
  expect(
    described(
      workflow('young', { synchronization: waits }, { created: '2' }),
      workflow('old', { synchronization: waits, nodes }),
      workflow('urgent', { synchronization: waits }, { created: '3', priority: 1 }),
    ),
  ).toEqual([`${mutex}:  < urgent,old.early,old.late,young`]);
});

test.for([
  ['a/Mutex/eu/db', { namespace: 'a', name: 'eu/db' }],
  [semaphore, { namespace: 'b', name: 'limits', key: 'deploys' }],
] as const)('the id %s', ([id, parts]) => {
  expect(parseLockId(id)).toEqual(parts);
});
