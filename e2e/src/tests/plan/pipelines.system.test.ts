import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import { installed } from '../../harness/programs.ts';
import { adapted, example, fieldsOf } from '../docs/page.fixture.ts';
import { chartWorkspace } from './workspace.fixture.ts';

async function planWorkspace() {
  const workspace = await chartWorkspace();
  const plan = (components: object[], rest = {}) =>
    workspace.write({
      'plan.yaml': JSON.stringify({
        apiVersion: 'belay/v1',
        kind: 'UpgradePlan',
        ...rest,
        components: components.map((fields) => ({ chart: './chart', ...fields })),
      }),
    });
  const run = (status: number, verb: string, ...more: string[]) =>
    expectExit(status, workspace.belay([verb, '--plan', 'plan.yaml', '-n', workspace.namespace, ...more]));
  return { ...workspace, plan, run };
}

test('values come from sops, and are in the clear nowhere but in the cluster', async () => {
  const { plan, run, write, launch, env, path, folder, valuesOf } = await planWorkspace();
  const [sops, keygen] = await Promise.all([installed('sops'), installed('age-keygen')]);
  const { stderr: made } = await expectExit(0, launch(keygen, ['-o', 'key.txt']).ended);
  write({ 'tmp/.keep': '', 'values/db.yaml': 'size: 1\ntoken: plain\n' });
  Object.assign(env, {
    PATH: [env.PATH, dirname(sops)].join(delimiter),
    SOPS_AGE_KEY_FILE: path('key.txt'),
    TMPDIR: path('tmp'),
  });
  const encrypt = async (stdin: string) => {
    const args = ['encrypt', `--age=${/age1\w+/.exec(made)?.[0]}`, '--filename-override=db.yaml'];
    write({ 'secrets/db.yaml': (await expectExit(0, launch(sops, args, { stdin }).ended)).stdout });
  };

  await encrypt('token: first-secret\ndropped: third-secret');
  plan([{ name: 'db', ...fieldsOf(example('docs/plans.md', 'sops')) }]);
  const outputs = [await run(0, 'upgrade')];
  expect(await valuesOf('db')).toMatchObject({ size: 1, token: 'first-secret' });
  await encrypt('token: second&secret');
  // The chart puts the value in a ConfigMap.
  outputs.push(await run(0, 'diff'), await run(0, 'upgrade', '--dry-run'));
  expect(outputs[1]?.stdout).toContain('"token":"(hidden)"');
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const texts = [
    ...outputs.flatMap(({ stdout, stderr }) => [stdout, stderr]),
    ...files.map((file) => readFileSync(join(file.parentPath, file.name), 'utf8')),
  ];
  expect(texts.filter((text) => /(first|second|third)\S{1,8}secret/.test(text))).toEqual([]);

  plan([{ name: 'db', valuesFiles: ['secrets/db.yaml'] }]);
  expect((await run(2, 'upgrade')).stderr).toContain('sops has encrypted this file');
});

test('each command that fails is named at its line, and nothing is upgraded', async () => {
  const { plan, run, write, records, path } = await planWorkspace();
  write({
    fails: '#!/bin/sh\necho token: swordfish; echo no key >&2; exit 3',
    counts: '#!/bin/sh\necho run >>runs; echo {}',
  });
  const commands = [
    ['./fails'],
    ['absent'],
    ['true'],
    ['echo', 'swordfish'],
    ['echo', '[swordfish'],
    ['sleep', '60'],
    ['./counts'],
  ];
  plan([
    { name: 'a', valuesFiles: [{ command: ['./counts'] }] },
    { name: 'b', timeout: '3s', valuesFiles: commands.map((command) => ({ command })) },
  ]);
  const { stdout, stderr, json } = await run(2, 'upgrade', '-o', 'json');
  expect(json().error.problems).toMatchObject(
    [
      'status 3: no key',
      "no program 'absent'",
      'printed no values',
      'else than a map',
      'line 1 of its output',
      'more than 3s',
    ].map((cause, index) => ({
      path: `components[1].valuesFiles[${index}]`,
      message: expect.stringContaining(cause),
    })),
  );
  expect(stdout + stderr).not.toContain('swordfish');
  expect(readFileSync(path('runs'), 'utf8')).toBe('run\n');
  expect(await records()).toEqual([]);
});

test("a command's words reach it as they are", async () => {
  const { plan, run, valuesOf } = await planWorkspace();
  plan([{ name: 'a', valuesFiles: [{ command: ['echo', 'text: "$HOME; `id` | *"'] }] }]);
  await run(0, 'upgrade');
  expect((await valuesOf('a')).text).toBe('$HOME; `id` | *');
});

test('an environment chooses the cluster, the components and their values; a selector narrows them', async () => {
  const { plan, run, write, records, valuesOf, kubectl } = await planWorkspace();
  const context = (await kubectl('config current-context')).trim();
  write({ 'values/production/db.yaml': 'size: 3' });
  const components = [
    { name: 'db', labels: { tier: 'data' }, values: { size: 1 } },
    { name: 'debug-tools', enabled: false },
    { name: 'web' },
  ];
  const environments = example('docs/plans.md', 'environments:');
  plan(components, fieldsOf(environments));
  expect((await run(2, 'upgrade')).stderr).toContain('--environment: staging, production');
  expect((await run(2, 'diff', '-e', 'production')).stderr).toContain('production-eu');
  expect((await run(2, 'upgrade', '-e', 'production', '--context', context)).stderr).toContain(
    'is for the context production-eu',
  );

  plan(components, fieldsOf(adapted(environments, { 'production-eu': context })));
  await run(0, 'upgrade', '-e', 'production', '--selector', 'tier=data');
  expect([await records(), (await valuesOf('db')).size]).toEqual([['db.v1 deployed'], 3]);
  await run(0, 'upgrade', '--environment', 'staging', '--selector', 'tier!=data');
  expect(await records()).toEqual(['db.v1 deployed', 'debug-tools.v1 deployed', 'web.v1 deployed']);
});
