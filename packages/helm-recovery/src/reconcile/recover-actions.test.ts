import { expect, test } from 'vitest';
import { recoveryStateOf } from '../diagnosis/state.ts';
import { historyOf, managedByFlux, record, storedApart } from '../records/history.fixture.ts';
import { recoverActionsFor, type RecoverAction, type RecoverOptions } from './recover-actions.ts';

function summary(action: RecoverAction) {
  if ('revision' in action) return `${action.kind} ${action.revision.number}`;
  return 'target' in action
    ? `${action.kind} ${action.target.number}`
    : 'code' in action
      ? action.code
      : action.kind;
}

const rollback = { rollback: true };
const mislabelled = (status: string) => record(2, status, { labels: { status: 'pending-upgrade' } });

test.for<[string, Parameters<typeof historyOf>, RecoverOptions, string]>([
  ['a release that has gone needs nothing', [], rollback, ''],
  ['a healthy release is not rolled back', ['1 superseded: Install complete', '2 deployed'], rollback, ''],
  ['a failed release blocks nothing', ['1 deployed', '2 failed'], {}, ''],
  ['a failed release is rolled back if asked', ['1 deployed', '2 failed'], rollback, 'roll-back 1'],
  ['a dead revision is unlocked', ['1 deployed', '2 pending-upgrade'], {}, 'unlock 2'],
  [
    'the unlock comes before the rollback',
    ['1 deployed', '2 pending-upgrade'],
    rollback,
    'unlock 2, roll-back 1',
  ],
  ['a first install has nothing to go back to', ['1 pending-install'], rollback, 'unlock 1, RollbackRefused'],
  ['a label is set to what the body says', ['1 superseded', mislabelled('deployed')], rollback, 'relabel 2'],
  [
    'a label is set before the rollback',
    ['1 deployed', mislabelled('failed')],
    rollback,
    'relabel 2, roll-back 1',
  ],
  ['a lost newest record is rolled back over', ['1 superseded: Install complete'], rollback, 'roll-back 1'],
  [
    'an uninstall is not undone',
    ['1 superseded: Install complete', '2 uninstalled'],
    rollback,
    'RollbackRefused',
  ],
  ['a cut-off uninstall is for a person', ['1 uninstalling'], {}, 'ReleaseStuck'],
  ['a cut-off uninstall is revived if asked', ['1 uninstalling'], { revive: true }, 'unlock 1'],
  [
    'a corrupt record is never edited',
    [record(1, 'failed', { data: 'junk' })],
    { revive: true },
    'ReleaseStuck',
  ],
  ['records apart from their objects are unlocked', [storedApart(1, 'pending-install')], {}, 'unlock 1'],
  [
    'records apart from their objects are not rolled back',
    ['1 deployed', storedApart(2, 'failed')],
    rollback,
    'ReleaseStuck',
  ],
  [
    'Flux is warned of before a rollback',
    ['1 deployed', managedByFlux(2, 'failed')],
    rollback,
    'warn, roll-back 1',
  ],
])('%s', ([, revisions, options, actions]) => {
  const state = recoveryStateOf(historyOf(...revisions));
  expect(recoverActionsFor(state, [], options).map(summary).join(', ')).toBe(actions);
});

test.for([
  ['2 deployed', 'migrate-apis 1'],
  ['2 pending-upgrade', 'migrate-apis 1, unlock 2, roll-back 1'],
  ['2 uninstalling', 'ReleaseStuck'],
])('migrations come first, unless it is refused: %s', ([newest = '', actions]) => {
  const revision = record(1, 'deployed');
  const migration = { kind: 'migrate-apis', revision, body: {}, description: '' } as const;
  const state = recoveryStateOf(historyOf(revision, newest));
  expect(recoverActionsFor(state, [migration], rollback).map(summary).join(', ')).toBe(actions);
});

test('a dead revision is unlocked before it is migrated, which would make it seem alive', () => {
  const revision = record(1, 'pending-install');
  const migration = { kind: 'migrate-apis', revision, body: {}, description: '' } as const;
  const actions = recoverActionsFor(recoveryStateOf(historyOf(revision)), [migration], {});
  expect(actions.map(summary)).toEqual(['unlock 1', 'migrate-apis 1']);
});
