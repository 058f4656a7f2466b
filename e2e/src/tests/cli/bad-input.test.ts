// No test here has a cluster: each refusal comes before anything could be written.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { belay, fileWith, start, workflowOf } from '../../harness/belay.fixture.ts';
import { launcher, root } from '../../harness/paths.ts';

const good = `apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: good-
spec:
  entrypoint: main
  templates:
    - name: main
      dag:
        tasks:
          - name: a
            template: make
          - name: b
            template: make
            depends: a
    - name: make
      resource:
        action: create
        successCondition: data.state == ready
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            generateName: good-
      outputs:
        parameters:
          - name: out
            valueFrom:
              jsonPath: '{.data}'
`;

const bomb = Array.from(
  { length: 12 },
  (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`).join()}]`,
);

describe('belay run exits 2 with file, line and cause', () => {
  test.concurrent.for<[string, string, RegExp]>([
    ['broken YAML', good.replace('  entrypoint', '\tentrypoint'), /:6:1: error: broken YAML/],
    [
      'an unknown field',
      good.replace('successCondition', 'succesCondition'),
      /:19:9: error: .*Did you mean 'successCondition'/,
    ],
    [
      'a missing template',
      good.replace('template: make', 'template: maek'),
      /:12:13: error: .*'maek'.*'make'/,
    ],
    ['a cycle', good.replace('name: a\n', 'name: a\n            depends: b\n'), /:1\d:\d+: error: .*cycle/],
    [
      'a missing parameter',
      good.replace('spec:', 'spec:\n  arguments: {parameters: [{name: team}]}'),
      /:6:\d+: error: .*-p team=/,
    ],
    ['a bad condition', good.replace('== ready', '=== ready'), /:19:9: error: .*failed to parse/],
    ['a bad JSONPath', good.replace('{.data}', '{.data'), /:29:15: error: .*jsonPath/],
    [
      'a bad jq filter',
      good.replace(`jsonPath: '{.data}'`, `jqFilter: '.data |'`),
      /:29:15: error: .*jqFilter/,
    ],
    [
      'broken YAML in a manifest',
      good.replace('kind: ConfigMap', 'kind: a: b'),
      /:22:\d+: error: .*broken YAML/,
    ],
    [
      'an unknown flag',
      good.replace('action: create', 'action: create\n        flags: [--frob]'),
      /:19:17: error: .*--frob/,
    ],
    [
      'a key written twice',
      good.replace('spec:', 'spec:\n  entrypoint: make'),
      /:7:3: error: the key 'entrypoint' is written twice/,
    ],
    ['a second Workflow', `${good}---\n${good}`, /:32:1: error: .*second Workflow/],
    [
      'an object that would be ignored',
      `${good}---\n{apiVersion: v1, kind: Secret}`,
      /:31:18: error: .*this Secret/,
    ],
    ['an empty file', '# nothing\n', /:1:1: error: the file holds no objects/],
    ['text that is not an object', 'hello', /:1:1: error: this is not a Kubernetes object/],
    ['an alias bomb', ['a0: &a0 x', ...bomb].join('\n'), /:\d+:\d+: error: aliases expand past the limit/],
    ['deep nesting', '['.repeat(100_000), /:1:\d+: error: .*limit of 200/],
    ['a huge file', '#'.repeat(9 * 2 ** 20), /:1:1: error: larger than the limit of 8 MiB/],
  ])('%s', async ([, stdin, message]) => {
    const result = await belay(['run', '-'], { stdin });
    expect(result).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringMatching(new RegExp(`^<stdin>${message.source}`, 'm')),
    });
  });
});

describe('bad usage exits 2', () => {
  test.concurrent.for<[string, RegExp]>([
    ['', /Usage: belay/],
    ['rnu', /Did you mean run/],
    ['run missing.yaml', /missing.yaml: no such file/],
    ['lint missing.yaml', /missing.yaml: no such file/],
    ['run - -o yaml', /The only format is json/],
    ['run - --namespace=', /It is empty/],
    ['run - -p hunter2', /^error: parameter number 1 is not of the form NAME=VALUE/],
    ['run - --sandbox --context prod', /cannot be used with/],
    ['--context prod run - --sandbox', /cannot be used with/],
    ['run -', /kubeconfig/],
    ['submit', /either files or --from/],
    ['stop', /no workflow is named/],
    ['stop --selector=', /It is empty/],
    ['list --status Faild', /Did you mean 'Failed'/],
    ['wait pod --for ready()', /TYPE\/NAME/],
    ['wait pod/a --for delete', /'delete' is not a condition/],
    ['wait pod/a --for a[0]', /failed to parse/],
    ['wait pod/a --for ready() --timeout 5', /'5' is not a duration/],
  ])('belay %s', async ([line, message]) => {
    const result = await belay(line.split(' ').filter(Boolean), { stdin: good });
    expect(result).toMatchObject({ status: 2, stdout: '', stderr: expect.stringMatching(message) });
  });
});

test('with -o json, a refusal is one JSON document', async () => {
  const result = await belay(['run', '-', '-o', 'json'], { stdin: good.replace('entrypoint', 'entryPoint') });
  expect(result.json().error).toMatchObject({
    code: 'InvalidWorkflow',
    problems: expect.arrayContaining([
      expect.objectContaining({ file: '<stdin>', line: 6, column: 3, path: 'spec.entryPoint' }),
    ]),
  });
});

test('a result that cannot be written is a failure', async () => {
  const script = '"$@" lint - -o json >/dev/full';
  const result = await start('sh', ['-c', script, '-', process.execPath, launcher], { stdin: good }).ended;
  expect(result).toMatchObject({ status: 1, stderr: 'error: cannot write the output (ENOSPC)\n' });
});

describe('belay lint', () => {
  test('passes the examples', async () => {
    const result = await belay(['lint', join(root, 'docs/examples/flock.yaml'), fileWith(good)]);
    expect(result).toMatchObject({ status: 0, stdout: 'Checked 2 files: no problems.\n', stderr: '' });
  });

  test('reports the problems of every file, and exits 1', async () => {
    const files = [fileWith('a: [b'), fileWith(good.replaceAll('template: make', 'template: no'))];
    const result = await belay(['lint', ...files, '-o=json']);
    expect([result.status, result.json().valid]).toEqual([1, false]);
    expect(result.json().problems.map(({ file, line }) => [file, line])).toEqual([
      [files[0], 1],
      [files[1], 12],
      [files[1], 14],
    ]);
  });

  test('-p gives a parameter its value, in a CronWorkflow too, and warns of one that nothing has', async () => {
    const workflow = good.replace('spec:', 'spec:\n  arguments: {parameters: [{name: team}]}');
    const workflowSpec = JSON.parse(
      workflowOf([{ name: 'a', suspend: { duration: '{{workflow.parameters.team}}' } }]),
    ).spec;
    const cron = {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'CronWorkflow',
      metadata: { name: 'a' },
      spec: { schedules: ['@daily'], workflowSpec },
    };
    const stdin = `${workflow}---\n${JSON.stringify(cron)}`;
    expect(await belay(['lint', '-', '-p', 'team=1', '-p', 'taem=1'], { stdin })).toMatchObject({
      status: 0,
      stdout: 'Checked 1 file: no problems.\n',
      stderr: "warning: the workflow has no parameter 'taem'. Did you mean 'team'?\n",
    });
  });

  test('--strict=false makes an unknown field a warning', async () => {
    const result = await belay(['lint', '--strict=false', '-'], {
      stdin: good.replace('spec:', 'spec:\n  colour: red'),
    });
    expect(result).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/^<stdin>:6:3: warning: .*'colour'/),
    });
  });

  test('skips other objects with a warning, but does not pass when it checked nothing', async () => {
    const other = '{apiVersion: v1, kind: Service}\n';
    expect(await belay(['lint', '-'], { stdin: `${other}---\n${good}` })).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('warning'),
    });
    expect(await belay(['lint', '-'], { stdin: other })).toMatchObject({ status: 1 });
  });
});
