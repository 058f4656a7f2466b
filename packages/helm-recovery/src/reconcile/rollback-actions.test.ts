import { expect, test } from 'vitest';
import { historyLimit } from '../actions/roll-back.ts';
import { recoveryStateOf } from '../diagnosis/state.ts';
import { historyOf, record, storedApart } from '../records/history.fixture.ts';
import { rollbackActionFor, type RollbackOptions } from './rollback-actions.ts';

const holding = (number: number, status: string, manifest: string, description = 'Upgrade complete') =>
  record(number, status, { description, body: { manifest } });
const three = [holding(1, 'superseded', 'a'), holding(2, 'superseded', 'b'), holding(3, 'deployed', 'c')];
const redeployed = ['1 superseded', '2 superseded', '3 deployed: Rollback to 2'];
const rolledBack = ['1 superseded', '2 superseded', '3 deployed: Rollback to 1'];

test.for<[string, Parameters<typeof historyOf>, RollbackOptions, string]>([
  ['the previous revision', three, {}, 'roll-back 2'],
  ['the given revision', three, { revision: 1 }, 'roll-back 1'],
  ['the deployed revision itself', three, { revision: 3 }, 'roll-back 3'],
  ['a missing revision', three, { revision: 4 }, 'Usage'],
  ['across a pruned gap', ['1 superseded', '5 deployed'], {}, 'roll-back 1'],
  ['past a failed revision', ['1 superseded', '2 failed', '3 deployed'], {}, 'roll-back 1'],
  ['past a dead one', ['1 superseded', '2 superseded: Preparing upgrade', '3 deployed'], {}, 'roll-back 1'],
  [
    'not past an unreadable one',
    ['1 superseded', record(2, 'superseded', { data: 'x' }), '3 deployed'],
    {},
    'RollbackRefused',
  ],
  ['to a failed revision', ['1 failed', '2 deployed'], { revision: 1 }, 'RollbackRefused'],
  [
    'to a failed revision, if allowed',
    ['1 failed', '2 deployed'],
    { revision: 1, allowFailed: true },
    'roll-back 1',
  ],
  ['from the only revision', ['1 deployed'], {}, 'RollbackRefused'],
  ['from a failed install', ['1 failed'], {}, 'RollbackRefused'],
  ['from a failed upgrade', ['1 superseded', '2 deployed', '3 failed'], {}, 'roll-back 2'],
  ['from a dead upgrade', ['1 superseded', '2 deployed', '3 pending-upgrade'], {}, 'roll-back 2'],
  ['from a dead rollback', [...three, '4 pending-rollback: Rollback to 1'], {}, 'roll-back 1'],
  ...[
    'Rollback "web" failed: no',
    'Release "web" failed: timed out',
    'Marked failed by Belay: it was left pending-rollback',
  ].map((description): [string, Parameters<typeof historyOf>, RollbackOptions, string] => [
    `from ${description}`,
    [...three, holding(4, 'failed', 'a', description)],
    {},
    'roll-back 1',
  ]),
  ['from a finished rollback', rolledBack, {}, 'finish'],
  ['from a finished rollback, by number', rolledBack.slice(1), { revision: 1 }, 'finish'],
  ['from a finished rollback, to what it left', rolledBack, { revision: 2 }, 'roll-back 2'],
  ['from a rollback to the current revision', redeployed, {}, 'roll-back 1'],
  ['from that, by number', redeployed, { revision: 2 }, 'finish'],
  ['from that, with nothing before it', redeployed.slice(1), {}, 'RollbackRefused'],
  ...[
    ['3 superseded: Rollback to 2', '4 deployed: Rollback to 2', 'roll-back 1'],
    ['3 superseded: Rollback to 2', '4 deployed: Rollback to 3', 'roll-back 1'],
    ['3 superseded: Rollback to 2', '4 deployed: Rollback to 1', 'finish'],
    ['3 superseded: Rollback to 1', '4 deployed: Rollback to 3', 'finish'],
    ['3 superseded: Rollback to 1', '4 deployed: Rollback to 2', 'finish'],
    ['3 failed', '4 deployed: Rollback to 2', 'finish'],
  ].map(([third = '', fourth = '', expected = '']): [string, string[], RollbackOptions, string] => [
    `after ${third} and ${fourth}`,
    ['1 superseded', '2 superseded', third, fourth],
    {},
    expected,
  ]),
  [
    'to an earlier rollback',
    ['1 superseded', '3 superseded: Rollback to 1', '4 deployed'],
    {},
    'roll-back 3',
  ],
  ['from an uninstall', ['1 superseded', '2 uninstalled'], {}, 'RollbackRefused'],
  ['from an uninstall, by number', ['1 superseded', '2 uninstalled'], { revision: 2 }, 'roll-back 2'],
  ['from a cut-off uninstall', ['1 superseded', '2 uninstalling'], { revision: 1 }, 'ReleaseStuck'],
  ['with records apart from their objects', ['1 superseded', storedApart(2, 'deployed')], {}, 'ReleaseStuck'],
])('a rollback: %s', ([, revisions, options, expected]) => {
  const action = rollbackActionFor(recoveryStateOf(historyOf(...revisions)), options);
  const summary =
    'target' in action
      ? `${action.kind} ${action.target.number}`
      : 'code' in action
        ? action.code
        : action.kind;
  expect(summary).toBe(expected);
});

test.for([
  ['3 deployed', 10, 10],
  ['3 deployed', 2, 4],
  ['3 deployed', 0, 0],
  ['3 failed', 10, 0],
] as const)(
  'after %s, a --history-max of %i becomes %i, which spares the target',
  ([newest, wanted, limit]) => {
    const target = record(1, 'superseded');
    expect(historyLimit(historyOf(target, '2 superseded', newest), target, wanted)).toBe(limit);
  },
);
