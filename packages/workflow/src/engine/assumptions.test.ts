import { parseYaml, replaceUnknown, unknownValue } from '@belay/core';
import { expect, test } from 'vitest';
import { readWorkflow } from '../read/read-workflow.ts';
import { Engine } from './engine.ts';
import type { WorkflowEvent } from './protocol/events.ts';

const unknown = '{{tasks.first.outputs.result}}';

/** Runs a DAG whose steps all print a placeholder. Gives the tasks that started, with `?` after each that may not run. */
async function walk(tasks: string, isDryRun = true) {
  const text = `{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {name: w}, spec: {entrypoint: main, templates: [
    {name: main, dag: {tasks: [{name: first, template: pod}, ${tasks}]}},
    {name: pod, container: {image: a}}, {name: reader, container: {image: a}, inputs: {artifacts: [{name: f, path: /f}]}}, {name: gate, suspend: {}, outputs: {parameters: [{name: answer, valueFrom: {supplied: {}}}]}}]}}`;
  const { workflow, problems } = await readWorkflow(parseYaml(text)[0]?.value ?? null, { strict: true });
  if (workflow === undefined) throw new Error(JSON.stringify(problems));
  const engine = new Engine({ ...workflow, isDryRun }, {}, 0);
  const [started, assumed]: [string[], string[]] = [[], []];
  const events: WorkflowEvent[] = [{ type: 'tick' }];
  for (const event of events) {
    for (const effect of engine.apply(event, 0).effects) {
      if (effect.type === 'assume') assumed.push(effect.nodeName);
      if (effect.type !== 'start') continue;
      started.push(effect.nodeName);
      events.push({
        type: 'finished',
        node: effect.node,
        phase: 'Succeeded',
        result: unknownValue(effect.node),
      });
    }
  }
  return started
    .slice(1)
    .map((name) => replaceUnknown(name.slice(2)) + (assumed.includes(name) ? '?' : ''))
    .join(' ');
}

const maybe = `{name: maybe, template: pod, depends: first, when: "${unknown} == a"}`;

test.for([
  [maybe, 'maybe?'],
  [
    `{name: a, template: reader, depends: first, arguments: {artifacts: [{name: f, fromExpression: "tasks.first.outputs.result == 'a' ? tasks.first.outputs.artifacts.x : tasks.first.outputs.artifacts.y"}]}}`,
    'a',
  ],
  [`{name: a, template: pod, depends: first, when: "{{= tasks.first.outputs.result == 'a' }}"}`, 'a?'],
  [`{name: a, template: pod, when: "{{= sprig.randInt(0, 1) == 0 }}"}`, 'a?'],
  [`{name: a, template: pod, when: "{{= 1 == 2 }}"}, {name: b, template: pod, when: "{{= 1 == 1 }}"}`, 'b'],
  [`${maybe}, {name: after, template: pod, depends: maybe}`, 'maybe? after'],
  [
    `${maybe}, {name: other, template: pod, depends: maybe.Skipped}, {name: last, template: pod, depends: other}`,
    'maybe? other? last?',
  ],
  [`{name: a, template: pod, depends: first, withSequence: {count: "${unknown}"}}`, 'a(0:(unknown))?'],
  [`{name: a, template: pod, depends: first, withItems: [x, "${unknown}"]}`, 'a(0:x) a(1:(unknown))'],
  [
    `{name: a, template: pod, depends: first, hooks: {late: {template: pod, expression: "tasks.first.outputs.result == 'a'"}}}`,
    'a a.hooks.late?',
  ],
  [
    `{name: gate, template: gate}, {name: a, template: pod, depends: gate, when: "{{tasks.gate.outputs.parameters.answer}} == yes"}`,
    'a?',
  ],
])('%s runs as %s', async ([tasks = '', walked]) => {
  expect(await walk(tasks)).toBe(walked);
});

test('in a real run, a placeholder is text like any other', async () => {
  expect(await walk(maybe, false)).toBe('');
});
