import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { attachValues, HelmFlags, readHelmArgs, readHelmCommandLine } from './arguments.ts';
import { flagRules } from './flags.ts';
import { applyFlags, ignoredFlags } from './translate.ts';

test.for([
  ['web chart -f a.yaml --wait', '--values=a.yaml --wait=true'],
  ['--wait web -fa.yaml chart', '--wait=true --values=a.yaml'],
  ['-if=a.yaml web --set=a=b chart', '--install=true --values=a.yaml --set=a=b'],
  ['--description --wait -f - -- web chart', '--description=--wait --values=-'],
  ['web chart --atomic=False --wait=legacy', '--atomic=false --wait=legacy'],
])('%s', ([line = '', flags = '']) => {
  expect(readHelmCommandLine(line.split(' '))).toMatchObject({
    operands: ['web', 'chart'],
    helmArgs: flags.split(' '),
  });
});

test('a value that looks like a flag is attached to its own', () => {
  const line = '--post-renderer-args -n --wait -n shop --description --plan -f - -- --set -o';
  expect(attachValues(line.split(' ')).join(' ')).toBe(
    '--post-renderer-args=-n --wait -n shop --description=--plan -f - -- --set -o',
  );
});

test.for([
  ['--wiat', /unknown flag --wiat. Did you mean '--wait'/],
  ['--sett=password=hunter2', /unknown flag --sett\./],
  ['--set', /--set has no valid value/],
  ['--wait=hunter2', /one of: true, false, watcher/],
  ['--timeout=300', /not a duration/],
  ['--kube-context=prod', /cannot be set for one release/],
  ['hunter2', /neither a flag nor/],
])('%s is refused', ([flag = '', message]) => {
  expect(() => readHelmArgs([flag])).toThrow(message);
  expect(() => readHelmArgs([flag])).not.toThrow('hunter2');
});

test.for([
  // As typed, then as Helm 3 and Helm 4 get it for a release that was applied server-side.
  ['--atomic', '--wait', '--wait'],
  ['--rollback-on-failure --wait=legacy', '--wait', '--wait=legacy'],
  ['--wait=hookOnly', '', ''],
  ['--force', '--force', '--force-replace --server-side=false'],
  ['--force-replace', '--force', '--force-replace --server-side=false'],
  ['--force-conflicts --cleanup-on-fail --debug', '', '--force-conflicts=true'],
  ['--force-conflicts --server-side=false', '', '--server-side=false'],
])('%s is translated', ([line = '', ...spelled]) => {
  expect(
    [3, 4].map((major) => applyFlags('upgrade', readHelmArgs(line.split(' ')), major, 'ssa').join(' ')),
  ).toEqual(spelled);
});

test('--force-conflicts does not cost a client-side release a revision', () => {
  expect(applyFlags('upgrade', readHelmArgs(['--force-conflicts']), 4, 'csa')).toEqual([]);
});

test("the manual's table gives each flag the treatment that it gets, and an ignored one warns", () => {
  const page = readFileSync(new URL('../../../../docs/helm-flags.md', import.meta.url), 'utf8');
  const documented = [...page.matchAll(/^\| (`--.*?) \| (\w+) \| (\w+) \|/gm)].flatMap(
    ([, names = '', ...treatments]) =>
      [...names.matchAll(/`--([-\w]+)`/g)].map(([, name]) => [name, treatments]),
  );
  const actual = [...flagRules].map(([name, rule]) => {
    const flags = new HelmFlags([{ name, value: 'true' }]);
    const kept = rule.translated ? 'translated' : 'passed';
    return [name, [3, 4].map((major) => (ignoredFlags(flags, major).length > 0 ? 'ignored' : kept))];
  });
  expect(Object.fromEntries(documented)).toEqual(Object.fromEntries(actual));
});
