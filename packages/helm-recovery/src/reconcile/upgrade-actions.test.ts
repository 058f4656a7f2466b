import { expect, test } from 'vitest';
import { recoveryStateOf } from '../diagnosis/state.ts';
import { historyOf, managedByFlux, record, storedApart } from '../records/history.fixture.ts';
import type { History } from '../records/history.ts';
import { upgradeActionsFor, type UpgradeAction, type UpgradeProgress } from './upgrade-actions.ts';

type Case = [string, Parameters<typeof historyOf>, Partial<UpgradeProgress>, string];

function actionsFor(history: History, progress: Partial<UpgradeProgress>) {
  const start = { options: {}, changed: false, attempts: 0, unlocked: [], rolledBack: false };
  return upgradeActionsFor(recoveryStateOf(history), {
    ...start,
    cluster: { driver: 'secret' },
    ...progress,
  });
}

function summary(action: UpgradeAction) {
  if ('revision' in action) return `${action.kind} ${action.revision.number}`;
  return 'target' in action ? `${action.kind} ${action.target.number}` : action.kind;
}

const first = 'keep-rotated-values, deploy';
const [locked, failed] = [
  ['1 deployed', '2 pending-upgrade'],
  ['1 deployed', '2 failed'],
];
const back = { options: { recovery: 'rollback' } } as const;
const retrying = { changed: true, attempts: 1 };

test.for<Case>([
  ['a new release is installed', [], {}, first],
  ['a healthy release needs no checks', ['1 deployed'], {}, first],
  ['a healthy release is not rolled back', ['1 superseded: Install complete', '2 deployed'], back, first],
  ['an uninstalled release is installed', ['1 uninstalled'], back, first],
  ['a release that lost its newest record goes forward', ['1 superseded'], {}, first],
  [
    'CRDs are applied even if the upgrade is then skipped',
    ['1 deployed'],
    { options: { crds: 'apply', skipIfCurrent: true } },
    'keep-rotated-values, apply-crds, skip-if-current, deploy',
  ],
  [
    'a later attempt is never skipped',
    ['1 deployed'],
    { ...retrying, options: { skipIfCurrent: true } },
    'deploy',
  ],
  ['the inputs are checked before an unlock', locked, {}, 'check-inputs, unlock 2'],
  ['our own dead revision is just unlocked', locked, retrying, 'unlock 2'],
  ["an earlier failure's hooks are cleared", failed, {}, `check-inputs, clear-hooks 2, ${first}`],
  ['an unlock has cleared the hooks already', failed, { changed: true, unlocked: [2] }, first],
  ['a failed attempt is repeated', failed, retrying, 'clear-hooks 2, deploy'],
  ['a rollback is checked before the unlock', locked, back, 'check-inputs, check-rollback 1, unlock 2'],
  ['a failed release is rolled back if asked', failed, back, 'check-inputs, roll-back 1'],
  ['a rollback follows each failed attempt', failed, { ...back, ...retrying }, 'roll-back 1'],
  [
    'a rollback is not repeated',
    failed,
    { ...back, ...retrying, rolledBack: true },
    'clear-hooks 2, warn, deploy',
  ],
  [
    'a rollback passes over superseded revisions that never worked',
    [
      '1 superseded: Install complete',
      '2 superseded: Preparing upgrade',
      '3 superseded: Rollback to 2',
      '4 failed',
    ],
    back,
    'check-inputs, roll-back 1',
  ],
  [
    'with no good revision it goes forward',
    ['1 failed'],
    back,
    `check-inputs, clear-hooks 1, warn, ${first}`,
  ],
  ['with no good revision an unlock is enough', ['1 pending-install'], back, 'check-inputs, unlock 1'],
  ['a cut-off reinstall is set back', ['1 superseded: superseded by new release'], {}, 'mark-uninstalled 1'],
  ['a cut-off uninstall is for a person', ['1 uninstalling'], {}, 'refuse'],
  ['a corrupt record is for a person', [record(1, 'deployed', { data: 'junk' })], {}, 'refuse'],
  [
    'records apart from their objects are not even unlocked',
    [storedApart(1, 'pending-install')],
    {},
    'refuse',
  ],
  ['Flux is warned of', [managedByFlux(1, 'deployed')], {}, `warn, ${first}`],
  ['another driver is warned of', ['1 deployed'], { cluster: { driver: 'configmap' } }, `warn, ${first}`],
])('%s', ([, revisions, progress, actions]) => {
  expect(
    actionsFor(historyOf(...revisions), progress)
      .map(summary)
      .join(', '),
  ).toBe(actions);
});

test('a second history under the other driver is warned of', () => {
  expect(actionsFor({ ...historyOf('1 deployed'), inBothDrivers: true }, {})[0]).toEqual({
    kind: 'warn',
    warning: expect.stringContaining('a second history in configmaps'),
  });
});
