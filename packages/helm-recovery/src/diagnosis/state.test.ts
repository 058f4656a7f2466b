import { expect, test } from 'vitest';
import { historyOf, record } from '../records/history.fixture.ts';
import { recoveryStateOf, type RecoveryState } from './state.ts';

test.for<[string, Parameters<typeof historyOf>, RecoveryState['kind'], string]>([
  ['no records', [], 'absent', 'no records'],
  ['a healthy release', ['1 superseded', '2 deployed'], 'deployed', 'revision 2 is deployed'],
  ['an old pending revision', ['1 pending-install', '2 deployed'], 'deployed', 'revision 2 is deployed'],
  ['a failed upgrade', ['1 deployed', '2 failed'], 'failed', 'revision 2 failed'],
  ['a cut-off install', ['1 pending-install'], 'locked', 'the install that wrote revision 1'],
  ['a cut-off upgrade', ['1 deployed', '2 pending-upgrade'], 'locked', 'the upgrade that wrote revision 2'],
  ['a cut-off rollback', ['1 failed', '2 pending-rollback'], 'locked', 'the rollback that wrote revision 2'],
  [
    'a pending body under another label',
    [record(1, 'pending-upgrade', { labels: { status: 'failed' } })],
    'locked',
    'blocks',
  ],
  ['a deleted newest record', ['1 superseded: Upgrade complete'], 'superseded', 'is gone'],
  ['a cut-off reinstall', ['1 superseded: superseded by new release'], 'reinstall-interrupted', 'superseded'],
  ['an uninstall that kept its history', ['1 uninstalled'], 'uninstalled', 'history kept'],
  ['a cut-off uninstall', ['1 uninstalling'], 'uninstalling', 'only you know'],
  [
    'a corrupt record',
    ['1 deployed', record(2, 'deployed', { data: 'junk' })],
    'unreadable',
    'cannot be decoded',
  ],
  ['a status that Helm does not know', ['1 unknown'], 'unreadable', 'cannot act on'],
])('the state after %s', ([, revisions, kind, reason]) => {
  expect(recoveryStateOf(historyOf(...revisions))).toMatchObject({
    kind,
    reason: expect.stringContaining(reason),
  });
});
