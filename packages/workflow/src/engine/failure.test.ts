import { expect, test } from 'vitest';
import { resubmitted } from '../edits/submit.ts';
import { validWorkflow } from '../workflow.fixture.ts';
import { Engine } from './engine.ts';
import { failureAnnotationFor } from './failure.ts';
import { Simulation } from './simulation.fixture.ts';

const first = { 'belay/attempt': '1' };
const annotations = { ...first, ...failureAnnotationFor(first, { phase: 'Running' }, 'too large') };

test.for([
  ['its steps', 500, 'Error'],
  ['its exit handler', 1500, 'Succeeded'],
] as const)('a workflow that is failed during %s ends in Error', async ([, time, seen]) => {
  const workflow = await validWorkflow(`
    onExit: bye
    templates:
      - {name: main, steps: [[{name: a, template: ok}]]}
      - {name: bye, resource: {action: create, manifest: '{{workflow.status}}'}}`);
  const run = new Simulation(workflow).until(time);
  run.engine = new Engine({ ...workflow, metadata: { ...workflow.metadata, annotations } }, run.status, 0);
  run.send({ type: 'tick' }).finish();
  expect([run.manifests.at(-1), run.status]).toMatchObject([seen, { phase: 'Error', message: 'too large' }]);
});

test('a resubmitted workflow does not inherit the failure', () => {
  const copy = resubmitted({ metadata: { name: 'wf', annotations }, spec: {}, status: {} }, undefined);
  expect(JSON.stringify(copy)).not.toContain('too large');
});
