import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { belay, scratchFolder, start } from '../../harness/belay.fixture.ts';
import { root } from '../../harness/paths.ts';
import { codeIn, example } from '../docs/page.fixture.ts';
import { shell } from '../docs/shell.fixture.ts';

const guide = 'docs/guides/test-a-workflow.md';
const workflow = example(guide, 'entrypoint: main');
const tests = example(guide, 'kind: WorkflowTest');
const head = 'apiVersion: belay/v1\nkind: WorkflowTest\n';

function folderWith(files: Record<string, string>) {
  const cwd = scratchFolder();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  return cwd;
}

test('the guide works as written', async () => {
  const cwd = folderWith({ 'release.yaml': workflow, 'release.test.yaml': tests });
  const env = { PATH: [join(root, 'node_modules/.bin'), process.env.PATH].join(delimiter) };
  expect(await shell(example(guide, 'belay test\n'), { cwd, env })).toBe(codeIn(guide, 'text'));
  expect((await belay(['test', '--require-coverage'], { cwd })).status).toBe(1);
  appendFileSync(join(cwd, 'release.test.yaml'), example(guide, 'without approval'));
  expect(await shell(example(guide, '--junit'), { cwd, env })).toContain('Reached 8 of 8');
  expect(readFileSync(join(cwd, 'results.xml'), 'utf8')).toContain('tests="2" failures="0"');
});

test("the library's example works as written", async () => {
  const code = codeIn('packages/workflow/README.md', 'js');
  const { stdout, stderr } = await start(process.execPath, ['--input-type=module', '-e', code], { cwd: root })
    .ended;
  expect(stdout + stderr).toBe('true [] []\n');
});

test('a failure has its line in JSON, and any text in JUnit XML', async () => {
  const cwd = folderWith({
    'release.yaml': workflow,
    'a.yaml': tests
      .replace('a failed migration is tried again', String.raw`"<a> & \"b\" ]]> \e\n\uFFFF é"`)
      .replace('helm: { version: 2.1.0', 'helm: { version: <2>'),
  });
  const { status, stdout } = await belay(['test', '-o', 'json', '--junit', 'out/j.xml'], { cwd });
  expect(status).toBe(1);
  const message = 'upgrade: helm.version: expected "<2>", but found "2.1.0"';
  expect(JSON.parse(stdout)).toMatchObject({
    passed: false,
    tests: [{ file: 'a.yaml', line: 5, passed: false, failures: [{ line: 27, column: 19, message }] }],
    coverage: { total: 8, reached: 7, unreached: [{ file: 'release.yaml', line: 15 }] },
  });
  const xml = readFileSync(join(cwd, 'out/j.xml'), 'utf8');
  expect(xml).toContain(String.raw`name="&#60;a&#62; &#38; &#34;b&#34; ]]&#62; \u001b&#10;\uffff é"`);
  expect(xml).toContain('expected &#34;&#60;2&#62;&#34;');
});

test('objects come from folders, and a value that breaks a manifest fails its step', async () => {
  const cwd = folderWith({
    'lib/release.yaml': workflow
      .replace('kind: Workflow', 'kind: WorkflowTemplate')
      .replace('generateName: release-', 'name: release'),
    'lib/chart/templates/a.yaml': '{{ broken',
    'run.yaml':
      '{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {name: r}, spec: {workflowTemplateRef: {name: release}}}',
    'tests/a.yaml': `${head}files: [../run.yaml, ../lib]\ntests: [{name: a, parameters: {version: "it's"}, stubs: [{step: migrate}]}]`,
  });
  const { status, stdout } = await belay(['test'], { cwd });
  expect(status).toBe(1);
  expect(stdout).toMatch(/expected Succeeded, but found Failed \(migrate: .*must be a valid yaml/);
  expect(stdout).toContain("lib/release.yaml:12:13: no test ran the step 'approve'");
});

test('lint and test show the problems of test files at their lines', async () => {
  const cwd = folderWith({
    'release.yaml': workflow,
    'a.yaml': tests.replace('expect:', 'expects:'),
    'b.yaml': tests.replace('[release.yaml]', '[gone.yaml]'),
    'c.yaml': tests.replace('WorkflowTest', 'WorkflowTests'),
    'd.yaml': `${head}tests: [`,
    'e.yaml': `${head}tests: []`,
  });
  for (const [command, exit] of [
    ['test', 2],
    ['lint', 1],
  ] as const) {
    const { status, stderr } = await belay([command, '.'], { cwd });
    expect(status).toBe(exit);
    expect(stderr.match(/^\w\.yaml:\d+(?=:\d+: error)/gm)).toEqual([
      'a.yaml:18',
      'b.yaml:3',
      'c.yaml:2',
      'd.yaml:3',
      'e.yaml:3',
    ]);
    expect(stderr).toContain("Did you mean 'expect'?");
  }
});

test.for([
  [['empty'], 'there is no test there'],
  [['--run', 'other'], "no test's name holds 'other'"],
  [['release.yaml'], 'this is not a test file'],
] as const)('a run of no tests does not pass: %s', async ([args, message]) => {
  const cwd = folderWith({ 'release.yaml': workflow, 'a.yaml': tests, 'empty/values.yaml': 'a: 1' });
  const { status, stderr } = await belay(['test', ...args], { cwd });
  expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
});
