import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { historyOf, record } from '../records/history.fixture.ts';
import { commandsFor } from './commands.ts';
import { diagnose } from './diagnose.ts';

test.for<[string[], string, boolean, number | undefined, RegExp]>([
  [[], 'absent', false, undefined, /^$/],
  [['1 superseded', '2 deployed'], 'deployed', false, 2, /^$/],
  [['1 pending-install'], 'pending-install', true, undefined, /belay recover web -n shop$/],
  [['1 failed'], 'failed', false, undefined, /belay upgrade web CHART -n shop$/],
  [
    ['1 deployed', '2 pending-upgrade'],
    'pending-upgrade',
    true,
    1,
    /revision 1: belay recover web --rollback/,
  ],
  [['1 deployed', '2 failed'], 'failed', false, 1, /belay upgrade web CHART/],
  [['1 superseded: Install complete', '2 pending-upgrade'], 'pending-upgrade', true, 1, /belay recover web/],
  [
    ['1 deployed', '2 pending-rollback', '3 pending-rollback'],
    'pending-rollback',
    true,
    1,
    /belay recover web/,
  ],
  [['1 deployed', '2 pending-upgrade', '3 deployed'], 'deployed', false, 3, /^$/],
  [
    ['1 uninstalling'],
    'uninstalling',
    true,
    undefined,
    /helm uninstall web --no-hooks -n shop.*belay recover web --revive/,
  ],
  [['1 uninstalled'], 'uninstalled', false, undefined, /install it again/],
  [['1 deployed', '4 failed'], 'failed', false, 1, /--rollback/],
  [['1 superseded: Upgrade complete'], 'superseded', false, 1, /Repeat the upgrade/],
  [
    ['1 deployed', '2 unknown'],
    'unknown',
    true,
    1,
    /kubectl delete secret sh.helm.release.v1.web.v2 -n shop/,
  ],
  [
    ['1 deployed', '2 failed: Upgrade "web" failed: jobs.batch "migrate" already exists'],
    'failed',
    false,
    1,
    /kubectl delete job migrate -n shop/,
  ],
  [
    ['1 deployed', '2 failed: Apply failed with 1 conflict: conflict with "kubectl-patch"'],
    'failed',
    false,
    1,
    /--force-conflicts/,
  ],
])('%j is %s', ([lines, state, blocked, lastGood, remedy]) => {
  const diagnosis = diagnose(historyOf(...lines));
  expect(diagnosis).toMatchObject({ state, blocked, lastGood });
  expect(diagnosis.remedy ?? '').toMatch(remedy);
});

test.for<[string, string[], number | undefined]>([
  [
    'a pending revision that a failed rollback superseded',
    ['1 superseded: Install complete', '2 superseded: Preparing upgrade', '3 failed'],
    1,
  ],
  [
    'a failed first install',
    ['1 superseded: Release "web" failed: timed out', '2 pending-upgrade'],
    undefined,
  ],
  ['a rollback that may never have finished', ['1 superseded: Rollback to 1', '2 failed'], undefined],
])('%s is not taken for one that worked', ([, lines, lastGood]) => {
  expect(diagnose(historyOf(...lines)).lastGood).toBe(lastGood);
});

test.for([
  ['not base64 of anything', '!!!'],
  ['cut short', 'H4sIAAAAAAAAA6tW'],
  ['JSON of another shape', btoa('[1]')],
])('a record that is %s is undecodable', ([, data]) => {
  const history = historyOf('1 deployed', record(2, 'deployed', { data }));
  expect(diagnose(history)).toMatchObject({ state: 'undecodable', blocked: true, lastGood: 1 });
});

test('the body locks a release, whatever the label says', () => {
  const history = historyOf('1 deployed', record(2, 'pending-upgrade', { labels: { status: 'failed' } }));
  expect(diagnose(history)).toMatchObject({
    state: 'pending-upgrade',
    findings: [{ reason: expect.stringContaining('disagrees with its body') }],
  });
});

test.for<[string[], RegExp]>([
  [['2 deployed: Upgrade complete', '3 deployed: Rollback to 1'], /both deployed/],
  [['1 deployed: Install complete', '2 deployed: Upgrade complete'], /1 and 2 are both deployed/],
  [['1 deployed', '2 deployed', '3 deployed', '4 failed'], /all deployed/],
  [['7 failed', '8 failed'], /nothing safe to roll back to/],
])('%j has a finding', ([lines, reason]) => {
  expect(diagnose(historyOf(...lines)).findings).toMatchObject([{ reason: expect.stringMatching(reason) }]);
});

test("a diagnosis never quotes Helm's description, and blames only the newest revision", () => {
  const status = fc.constantFrom('deployed', 'superseded', 'failed', 'pending-upgrade', 'uninstalling');
  const property = fc.property(fc.array(status, { minLength: 1 }), (statuses) => {
    const diagnosis = diagnose(historyOf(...statuses.map((word, index) => `${index + 1} ${word}: hunter2`)));
    expect(diagnosis.state).toBe(statuses.at(-1));
    expect(diagnosis.lastGood).toBe(statuses.lastIndexOf('deployed') + 1 || undefined);
    expect(JSON.stringify(diagnosis)).not.toContain('hunter2');
  });
  fc.assert(property, { seed: 3 });
});

test('a command in a remedy reaches the same cluster, and a shell reads each word back', () => {
  const context = `it's $(prod) "east"`;
  const history = { ...historyOf(), driver: 'configmap', connectionFlags: { context } } as const;
  const script = `helm() { printf '%s\\n' "$HELM_DRIVER" "$@"; }; ${commandsFor(history).helm('history', 'web')}`;
  expect(execFileSync('sh', ['-c', script], { encoding: 'utf8' }).trimEnd().split('\n')).toEqual([
    'configmap',
    'history',
    'web',
    '-n',
    'shop',
    '--kube-context',
    context,
  ]);
});

test("a release whose records are in Flux's namespace gets Flux's remedy, and no command that copies it", () => {
  const manifest = `metadata:
  labels:
    helm.toolkit.fluxcd.io/name: store
    helm.toolkit.fluxcd.io/namespace: shop
`;
  const { remedy } = diagnose(
    historyOf('1 deployed', record(2, 'failed', { body: { namespace: 'apps', manifest } })),
  );
  expect(remedy).toContain('flux reconcile helmrelease store -n shop --force --reset');
  expect(remedy).not.toMatch(/belay (upgrade|recover)/);
});
