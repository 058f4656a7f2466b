import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { sleep } from '@belay/core';
import { describe, expect, inject, test } from 'vitest';
import {
  belay,
  configMap,
  fileWith,
  scratchFolder,
  startBelay,
  uniqueName,
  workflowOf,
} from '../../harness/belay.fixture.ts';
import { kubectlFor } from '../../harness/kubectl.fixture.ts';
import { root } from '../../harness/paths.ts';
import { example } from '../docs/page.fixture.ts';

const kubeconfig = inject('kubeconfig');
const kubectl = kubectlFor(kubeconfig);
const run = (stdin: string | Buffer, ...args: string[]) =>
  belay(['run', '-', ...args], { kubeconfig, stdin });
const exists = async (name: string) => (await kubectl(`get configmap ${name} --ignore-not-found`)) !== '';

const create = (template: string, name: string, more = {}) => ({
  name: template,
  resource: { action: 'create', manifest: configMap({ name }, { state: 'new' }), ...more },
});

describe('files as people save them', () => {
  const clean = `# A comment.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: saved-
spec:
  entrypoint: main
  templates:
    - &base
      name: base
      resource:
        action: create
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata: {generateName: saved-}
          data:
            text: |
              grüße
              日本語 🪿
      outputs:
        parameters:
          - {name: text, globalName: text, valueFrom: {jsonPath: '{.data.text}'}}
    - <<: *base
      name: main
`;
  const indented = clean.replaceAll('\n', '\n    ');

  test.concurrent.for<[string, string | Buffer]>([
    ['clean', clean],
    ['CRLF and a BOM', `\uFEFF${clean.replaceAll('\n', '\r\n')}`],
    ['UTF-16, as PowerShell redirects', Buffer.from(`\uFEFF${clean}`, 'utf16le')],
    ['empty documents', `---\n---\n${clean}---\n# nothing\n...\n`],
    ['a List', `apiVersion: v1\nkind: List\nitems:\n  -\n    ${indented}`],
  ])('%s', async ([, content]) => {
    const result = await run(content, '-o', 'json');
    expect(result.json().status?.outputs.parameters, result.stderr).toEqual([
      { name: 'text', value: 'grüße\n日本語 🪿\n' },
    ]);
  });
});

test('-o json prints the final Workflow and nothing else; progress is plain lines', async () => {
  const name = uniqueName('json');
  const workflow = workflowOf([
    { name: 'main', steps: [[{ name: 'make', template: 'make' }]] },
    create('make', name),
  ]);
  const result = await run(workflow, '-o', 'json');

  const { metadata, spec, status } = result.json();
  expect(spec).toEqual(JSON.parse(workflow).spec);
  expect(metadata).toMatchObject({
    namespace: 'default',
    labels: { 'workflows.argoproj.io/phase': 'Succeeded' },
  });
  expect(Object.values<{ name: string }>(status.nodes).map((node) => node.name)).toEqual(
    ['', '[0]', '[0].make'].map((suffix) => metadata.name + suffix),
  );
  expect(result.stderr).toMatch(
    /^Running workflow test-\w{5} in namespace default\nmake: Succeeded after \S+\nWorkflow test-\w{5} succeeded after \S+\n$/,
  );
});

test('-p and -n reach the step, as text', async () => {
  const namespace = uniqueName('team');
  await kubectl(`create namespace ${namespace}`);
  const manifest =
    'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: given}\ndata:\n  text: |-\n    {{workflow.parameters.text}}';
  const workflow = workflowOf([{ name: 'main', resource: { action: 'create', manifest } }], {
    arguments: { parameters: [{ name: 'text' }] },
  });
  const text = `a=b, "c" $(d) \\e`;
  const result = await belay(
    ['-n', namespace, 'run', fileWith(workflow), '-p', `text=${text}`, '-p', 'txet=1'],
    { kubeconfig },
  );

  expect(result.stderr).toContain("warning: the workflow has no parameter 'txet'. Did you mean 'text'?");
  expect(await kubectl(`get configmap given -n ${namespace} -o jsonpath={.data.text}`)).toBe(text);
});

test('the last lines of a failed run name the step, the object and the cause, and nothing made good', async () => {
  const name = uniqueName('broken');
  const result = await run(
    workflowOf(
      [
        { name: 'main', steps: [[{ name: 'deploy', template: 'deploy' }]] },
        { name: 'deploy', dag: { tasks: [{ name: 'database', template: 'break' }] } },
        create('break', name, {
          successCondition: 'data.state == old',
          failureCondition: 'data.state == new',
        }),
        create('tidy', uniqueName('tidy')),
      ],
      { onExit: 'tidy' },
    ),
  );
  expect(result.status).toBe(1);
  expect(result.stderr.trimEnd().split('\n').slice(-2)).toEqual([
    expect.stringMatching(/^Workflow test-\w+ failed after \S+:$/),
    expect.stringContaining(
      `  deploy/database: ConfigMap default/${name}: failure condition 'data.state==new' evaluated true`,
    ),
  ]);
});

test('a timeout says what the step was still waiting for', async () => {
  const name = uniqueName('slow');
  const step = { ...create('main', name, { successCondition: 'data.state == old' }), timeout: '3s' };
  const { status, stderr } = await run(workflowOf([step]));
  expect(status).toBe(1);
  expect(stderr.trimEnd().split('\n').at(-1)).toMatch(
    new RegExp(`main: Step exceeded its deadline.*${name}.*data.state ?== ?old.*"new"`),
  );
});

test('bad input in a late step stops the run before the first step writes', async () => {
  const name = uniqueName('early');
  const steps = [[{ name: 'a', template: 'good' }], [{ name: 'b', template: 'bad' }]];
  const bad = create('bad', 'never', { successCondition: 'status.conditions[0].type == Ready' });
  const result = await run(workflowOf([{ name: 'main', steps }, create('good', name), bad]));
  expect(result.status).toBe(2);
  expect(await exists(name)).toBe(false);
});

test('owner references to the Workflow are dropped with a warning, and the account is mentioned once', async () => {
  const [set, written] = [uniqueName('set'), uniqueName('written')];
  const owner = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    name: '{{workflow.name}}',
    uid: '{{workflow.uid}}',
  };
  const result = await run(
    workflowOf(
      [
        { name: 'main', steps: [['set', 'written'].map((name) => ({ name, template: name }))] },
        { ...create('set', set, { setOwnerReference: true }), serviceAccountName: 'other' },
        create('written', written, { manifest: configMap({ name: written, ownerReferences: [owner] }) }),
      ],
      { serviceAccountName: 'argo' },
    ),
  );
  expect(result.stderr).toMatch(/warning: set: .*remain/);
  expect(result.stderr).toMatch(/warning: written: .*remain/);
  expect(result.stderr.match(/serviceAccountName/g)).toHaveLength(1);
  expect(
    await kubectl(`get configmaps ${set} ${written} -o jsonpath={.items[*].metadata.ownerReferences[*]}`),
  ).toBe('');
});

test('a value read from a Secret reaches the next step but never the terminal', async () => {
  const name = uniqueName('secret');
  await kubectl(`create secret generic ${name} --from-literal=password=hunter2hunter2`);
  const valueFrom = { jqFilter: '.data.password | @base64d' };
  const parameters = [{ name: 'password', value: '{{steps.read.outputs.parameters.password}}' }];
  const result = await run(
    workflowOf([
      {
        name: 'main',
        steps: [
          [{ name: 'read', template: 'read' }],
          [{ name: 'use', template: 'use', arguments: { parameters } }],
        ],
      },
      {
        name: 'read',
        resource: { action: 'get', flags: ['secret', name] },
        outputs: { parameters: [{ name: 'password', globalName: 'password', valueFrom }] },
      },
      {
        name: 'use',
        inputs: { parameters: [{ name: 'password' }] },
        resource: {
          action: 'create',
          manifest: configMap({ name }, { copy: '{{inputs.parameters.password}}' }),
          successCondition: 'data.no',
          failureCondition: 'data.copy',
        },
      },
    ]),
  );
  expect(result.stderr).toContain('(hidden)');
  expect(result.stderr + result.stdout).not.toContain('hunter2');
  expect(await kubectl(`get configmap ${name} -o jsonpath={.data.copy}`)).toBe('hunter2hunter2');
});

test("a Secret's name is not a secret", async () => {
  const name = uniqueName('secret');
  await kubectl(`create secret generic ${name}`);
  const outputs = {
    parameters: [{ name: 'name', globalName: 'name', valueFrom: { jsonPath: '{.metadata.name}' } }],
  };
  const result = await run(
    workflowOf([{ name: 'main', resource: { action: 'get', flags: ['secret', name] }, outputs }]),
  );
  expect(result.stdout).toBe(`name: ${name}\n`);
});

test('a warning that the check gave is not given again by the step', async () => {
  const { stderr } = await run(
    workflowOf([create('main', uniqueName('once'), { failureCondition: 'data.no' })]),
  );
  expect(stderr.match(/failureCondition alone/g)).toHaveLength(1);
});

describe('interrupting', () => {
  const stuck = (template: string, name: string) =>
    create(template, name, { successCondition: 'data.state == old' });

  test.for(['SIGINT', 'SIGTERM', 'SIGHUP'] as const)(
    '%s stops the run, and the exit handler runs',
    async (signal) => {
      const tidy = uniqueName('tidy');
      const stdin = workflowOf([stuck('main', uniqueName('stuck')), create('tidy', tidy)], {
        onExit: 'tidy',
      });
      const running = startBelay(['run', '-', '-o', 'json'], { kubeconfig, stdin });
      await running.waitForLog(/data\.state/);
      running.signal(signal);

      const result = await running.ended;
      expect([result.status, result.json().status.phase]).toEqual([1, 'Failed']);
      expect(result.stderr).toContain("Stopped with strategy 'Stop'");
      expect(await exists(tidy)).toBe(true);
    },
  );

  test('a second Ctrl-C quits a stuck exit handler', async () => {
    const tidy = uniqueName('tidy');
    const stdin = workflowOf([stuck('main', uniqueName('stuck')), stuck('tidy', tidy)], { onExit: 'tidy' });
    const running = startBelay(['run', '-'], { kubeconfig, stdin });
    await running.waitForLog(/data\.state/);
    running.signal('SIGINT');
    await running.waitForLog(new RegExp(tidy));
    // Sooner than this, it would count as an echo of the first.
    await sleep(200);
    running.signal('SIGINT');

    expect(await running.ended).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("strategy 'Terminate'"),
    });
  });

  test('a reader that goes away does not stop the run', async () => {
    const name = uniqueName('piped');
    const running = startBelay(['run', '-'], { kubeconfig, stdin: workflowOf([create('main', name)]) });
    running.child.stderr.destroy();
    expect(await running.ended).toMatchObject({ status: 0 });
    expect(await exists(name)).toBe(true);
  });
});

test('the demo prints what the README shows, in a sandbox that leaves nothing behind', async () => {
  const folder = scratchFolder();
  const result = await belay(['run', '--sandbox', join(root, 'docs/examples/flock.yaml')], {
    env: { TMPDIR: folder },
  });
  expect(result).toMatchObject({ status: 0, stdout: 'landing: greylag landed in millpond\n' });
  const linesOf = (text: string) => text.replace(/ after \S+$/gm, '').split('\n');
  expect(linesOf(result.stderr + result.stdout)).toEqual(
    expect.arrayContaining(linesOf(example('README.md', 'landed in millpond'))),
  );
  expect(readdirSync(folder)).toEqual([]);
});
