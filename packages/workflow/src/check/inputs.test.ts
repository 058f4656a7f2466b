import { expect, test } from 'vitest';
import { documentOf, read, yaml } from '../workflow.fixture.ts';

const gone = "'{{workflow.parameters.gone}}'";
const passing = 'arguments: {parameters: [{name: a, value: x}], artifacts: [{name: f, raw: {data: x}}]}';
const leaf = (inputs: string) => `{name: leaf, inputs: {${inputs}}, suspend: {}}`;
const calling = (inputs: string, ...calls: string[]) =>
  `templates: [{name: main, steps: [[${calls.map((call, index) => `{name: s${index}, ${call}}`).join()}]]}, ${leaf(inputs)}]`;

async function countsOf(spec: string, options = {}) {
  const { errors, warnings } = await read(documentOf(spec), options);
  const about = (lines: string[]) =>
    lines.filter((line) => /failed to resolve|refers to itself/.test(line)).length;
  return { errors: about(errors), warnings: about(warnings) };
}

test.for([
  `parameters: [{name: a, value: ${gone}}]`,
  `parameters: [{name: a, default: '{{steps.s.status}}'}]`,
  `parameters: [{name: a, value: '{{inputs.parameters.a}}'}]`,
  `parameters: [{name: a, valueFrom: {configMapKeyRef: {name: ${gone}, key: k}}}]`,
  `artifacts: [{name: f, raw: {data: ${gone}}}]`,
])('%s is an error only if a call passes no argument', async (inputs) => {
  const overriding = `template: leaf, ${passing}`;
  expect(await countsOf(calling(inputs, overriding, overriding))).toEqual({ errors: 0, warnings: 0 });
  expect(await countsOf(calling(inputs, overriding, 'template: leaf'))).toEqual({ errors: 1, warnings: 0 });
  expect(await countsOf(`{entrypoint: leaf, ${passing}, templates: [${leaf(inputs)}]}`)).toEqual({
    errors: 0,
    warnings: 0,
  });
  expect(await countsOf(`{entrypoint: leaf, templates: [${leaf(inputs)}]}`)).toEqual({
    errors: 1,
    warnings: 0,
  });
});

test('the same goes for an imported template', async () => {
  const inputs = `parameters: [{name: a, value: ${gone}}]`;
  const find = async () => yaml(`{metadata: {name: library}, spec: {templates: [${leaf(inputs)}]}}`);
  const call = 'templateRef: {name: library, template: leaf}';
  expect(await countsOf(calling('', `${call}, ${passing}`), { find })).toEqual({ errors: 0, warnings: 0 });
  expect(await countsOf(calling('', call), { find })).toEqual({ errors: 1, warnings: 0 });
});

test.for([
  [
    'an input whose callers are elsewhere',
    `{entrypoint: leaf, templates: [${leaf("parameters: [{name: a, value: '{{steps.s.status}}'}]")}]}`,
  ],
  [
    "a WorkflowTemplate's own parameter",
    "{entrypoint: ok, arguments: {parameters: [{name: a, value: '{{workflow.parameters.a}}'}]}}",
  ],
  [
    'an artifact that no input takes',
    calling('', "template: ok, arguments: {artifacts: [{name: f, raw: {data: '{{steps.s0.status}}'}}]}"),
  ],
])('%s gets a warning', async ([, spec]) => {
  expect(await countsOf(spec, { isTemplate: true, aboutToRun: false })).toEqual({ errors: 0, warnings: 1 });
});
