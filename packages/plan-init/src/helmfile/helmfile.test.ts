import { expect, test } from 'vitest';
import { readCall } from './call.ts';
import { settingsOf } from './settings.ts';

test("a release's settings go over the defaults", () => {
  const labels = { name: 'web', namespace: '', chart: 'web', tier: 'front' };
  const { settings, todo } = settingsOf(
    { name: 'web', atomic: false, historyMax: 0, labels, suppressDiff: true },
    { atomic: true, wait: true, force: false, timeout: 600, waitRetries: 0, createNamespace: false },
  );
  expect(settings).toEqual({
    labels: { tier: 'front' },
    timeout: '600s',
    helmArgs: ['--wait', '--history-max=0'],
  });
  expect(todo).toEqual([]);
});

test('as in helmfile, a release creates its namespace and is not awaited', () => {
  expect(settingsOf({}, {}).settings).toEqual({ createNamespace: true, wait: false, helmArgs: [] });
});

test.for(['hooks', 'jsonPatches', 'dependencies', 'adopt', 'invented'])('%s is named', (field) => {
  expect(settingsOf({ [field]: [{}] }, {}).todo).toEqual([expect.stringContaining(`'${field}'`)]);
});

test("of Helm's command line, values are kept apart from what the plan shows", () => {
  const line =
    '--kube-context eu template web ./c --version 1.2.3 --post-renderer ./patch --api-versions a/v1 --values /v --set pw=x --password y --no-hooks';
  expect(readCall({ folder: '/work', args: line.split(' ') }, 'default')).toEqual({
    name: 'web',
    namespace: 'default',
    folder: '/work',
    context: 'eu',
    version: '1.2.3',
    valueFlags: ['--values=/v', '--set=pw=x'],
    otherFlags: ['--post-renderer=/work/patch', '--no-hooks=true'],
    todo: [],
  });
});
