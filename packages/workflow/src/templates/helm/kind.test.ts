import { expect, test } from 'vitest';
import { simulate } from '../../engine/simulation.fixture.ts';
import { documentOf, read } from '../../workflow.fixture.ts';

const deployed = () => ({ outputs: { revision: '7', status: 'deployed' } });

test('tags are filled text by text, and all else reaches the step as it was written', async () => {
  const run = await simulate(`
    arguments: {parameters: [{name: v, value: 'a", injected: {b: 1}'}]}
    templates:
      - name: main
        plugin:
          helm:
            name: web
            version: null
            values: {list: ['{{workflow.parameters.v}}'], gone: null, big: 9007199254740993, tpl: '{{ .Values.x }}'}
  `);
  expect(run.starts[0]?.step.settings).toEqual({
    name: 'web',
    values: { list: ['a", injected: {b: 1}'], gone: null, big: 9007199254740993n, tpl: '{{ .Values.x }}' },
  });
  expect(run.tree).toEqual(['wf Plugin Succeeded']);
  expect(run.status.progress).toBe('1/1');
});

test('revision and status need no declaration, and can have one for a global name', async () => {
  const run = await simulate(
    `
    templates:
      - name: main
        steps:
          - [{name: a, template: helm}]
          - - name: b
              template: echo
              arguments:
                parameters: [{name: text, value: '{{steps.a.outputs.parameters.status}} {{steps.a.outputs.parameters.revision}}'}]
      - {name: helm, plugin: {helm: {}}, outputs: {parameters: [{name: revision, globalName: web}]}}
    `,
    ({ step }) => (step.kind === 'helm' ? deployed() : undefined),
  );
  expect(run.manifests.at(-1)).toBe('deployed 7');
  expect(run.status.outputs?.parameters).toEqual([{ name: 'web', value: '7' }]);
});

test("Helm steps count towards the workflow's parallelism, and a restart keeps their results", async () => {
  const run = await simulate(`
    parallelism: 1
    templates:
      - {name: main, steps: [[{name: a, template: helm}, {name: b, template: helm}]]}
      - {name: helm, plugin: {helm: {}}}
  `);
  expect(run.restart().timeline).toEqual(['wf[0].a@0', 'wf[0].b@1']);
});

test('a step that was not begun is Skipped, with no outputs', async () => {
  const run = await simulate('templates: [{name: main, plugin: {helm: {}}}]', () => ({ phase: 'Skipped' }));
  expect(run.node('wf')).toMatchObject({ phase: 'Skipped', outputs: undefined });
});

test.each([
  ['plugin: {slack: {text: hi}}', ".plugin.slack: the plugin 'slack' is not supported"],
  ['plugin: {helm: {}, argocd: {}}', ".plugin.argocd: the plugin 'argocd' is not supported"],
  ['plugin: {}', '.plugin: names no plugin'],
  ['plugin: {helm: web}', '.plugin.helm: must be a map'],
  ['plugin: {helm: {}}, suspend: {duration: 1s}', ': has plugin and suspend'],
  [
    "plugin: {helm: {values: {a: ['{{inputs.parameters.x}}']}}}",
    '.plugin.helm.values.a[0]: failed to resolve',
  ],
  ["plugin: {helm: {values: {'{{workflow.name}}': 1}}}", 'a tag is not filled in a key'],
  ['plugin: {helm: {}}, outputs: {parameters: [{name: status, value: x}]}', 'is set by the Helm step'],
  ['plugin: {helm: {}}, outputs: {parameters: [{name: notes}]}', 'gives only revision and status'],
])('%s is refused', async (fields, message) => {
  const { errors } = await read(documentOf(`templates: [{name: main, ${fields}}]`));
  expect(errors).toEqual([expect.stringContaining(message)]);
});
