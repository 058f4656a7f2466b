import type { JsonObject } from '@belay/core';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Engine, runningSteps, type NodeStatus } from '../index.ts';
import { validWorkflow } from '../workflow.fixture.ts';
import { randomScript, randomSpec } from './random-workflow.fixture.ts';
import { Simulation, type Script } from './simulation.fixture.ts';

/** After every event, holds the look-up to what a new engine resumes. Returns the manifests that it gave. */
async function expectSameAsEngine(spec: string | JsonObject, script?: Script) {
  const original = await validWorkflow(spec);
  const simulation = new Simulation(original, script);
  simulation.configMaps.set('settings/size', '{{literal}}');
  const manifests = new Set<string | undefined>();
  while (simulation.next()) {
    const { annotations, status } = simulation.engine.snapshot();
    const workflow = { ...original, metadata: { ...original.metadata, annotations } };
    const nodes = Object.values(status.nodes ?? {}).map((node): NodeStatus =>
      simulation.running.has(node.id) ? { ...node, phase: 'Running' } : node,
    );
    const stored = { ...status, nodes: Object.fromEntries(nodes.map((node) => [node.id, node])) };
    const now = Date.parse(status.startedAt ?? '') + simulation.now;
    const lookUp = runningSteps(workflow, stored, now);
    const found = nodes.flatMap(({ id }) => lookUp(id) ?? []);
    const { effects } = new Engine(workflow, stored, now).apply({ type: 'tick' }, now);
    const resumed = nodes.flatMap(({ id }) =>
      effects.flatMap((effect) =>
        effect.type === 'start' && effect.node === id && effect.resumed === 'Running'
          ? { step: effect.step, idempotencyKey: effect.idempotencyKey }
          : [],
      ),
    );
    expect(found).toEqual(resumed);
    for (const { step } of found) if (step.kind === 'resource') manifests.add(step.manifest);
  }
  return [...manifests];
}

const create = (manifest: string) => `{resource: {action: create, manifest: '${manifest}'}}`;
const echo = (text: string) => `template: echo, arguments: {parameters: [{name: text, value: '${text}'}]}`;

test.for([
  [
    'arguments from a ConfigMap, and added labels',
    `arguments: {parameters: [{name: size, valueFrom: {configMapKeyRef: {name: settings, key: size}}}]}
workflowMetadata: {labels: {tier: gold}}
templates: [{name: main, resource: {action: create, manifest: '{{workflow.parameters.size}} {{workflow.labels.tier}}'}}]`,
    '{{literal}} gold',
  ],
  [
    'a later attempt',
    `templates: [{name: main, steps: [[{name: a, template: flaky}]]},
  {name: flaky, retryStrategy: {limit: 1}, resource: {action: create, manifest: 'fail {{retries}} {{lastRetry.status}} {{node.name}} {{steps.name}}'}}]`,
    'fail 1 Failed wf[0].a a',
  ],
  [
    'an inline step in a loop over the outputs of another loop',
    `templates: [{name: main, inputs: {parameters: [{name: in, value: outer}]}, steps: [
  [{name: a, withItems: [x, z], ${echo('{{item}}')}}],
  [{name: b, withParam: '{{steps.a.outputs.parameters.text}}', inline: ${create('{{item}} {{inputs.parameters.in}} {{steps.a.status}}')}}]]}]`,
    'z outer Succeeded',
  ],
  [
    'an inline task after an empty loop and a plain task',
    `templates: [{name: main, dag: {tasks: [{name: a, withParam: '[]', ${echo('none')}}, {name: b, ${echo('given')}},
  {name: c, depends: a && b, withItems: [{k: v}], inline: ${create('{{tasks.a.outputs.parameters}} {{tasks.b.outputs.parameters.text}} {{item.k}}')}}]}}]`,
    '[] given v',
  ],
  [
    'an inline step with a random item',
    `templates: [{name: main, steps: [[{name: a, withItems: ['{{=sprig.randAlpha(8)}}'], inline: ${create('{{item}} {{=sprig.randAlpha(8)}}')}}]]}]`,
    expect.stringMatching(/^\w{8} \w{8}$/),
  ],
  [
    'an exit handler',
    `onExit: report
templates: [{name: main, steps: [[{name: a, template: fail}]]},
  {name: report, resource: {action: create, manifest: '{{workflow.status}} {{workflow.failures}}'}}]`,
    expect.stringMatching(/^Failed .*it failed/),
  ],
] as const)('%s', async ([, spec, manifest]) => {
  expect(await expectSameAsEngine(spec)).toContainEqual(manifest);
});

test('the running steps of any workflow are those that a new engine resumes', async () => {
  await fc.assert(
    fc.asyncProperty(randomSpec, randomScript, async (spec, script) => {
      await expectSameAsEngine(spec, script);
    }),
    { seed: 1, numRuns: 15 },
  );
});
