import { resumed } from '@belay/workflow';
import { expect, onTestFinished, test } from 'vitest';
import { FakeApiServer } from '../api-server.fixture.ts';
import { runUntil, startReplica, useFakeClock, workflowOf } from '../replica.fixture.ts';

const specOf = (image: string) => ({
  entrypoint: 'main',
  templates: [
    { name: 'main', steps: [[{ name: 'gate', template: 'gate' }], [{ name: 'work', template: 'work' }]] },
    { name: 'gate', suspend: {} },
    { name: 'work', container: { image, command: ['true'] } },
  ],
});
const templateOf = (image: string, generation: number) => ({
  kind: 'WorkflowTemplate',
  metadata: { name: 'approved', uid: 't', generation },
  spec: specOf(image),
});
const workflowTemplateRef = { name: 'approved' };

/** Calls `atGate` while the workflow waits. Returns how it ended, and the images that it ran. */
async function run(templateReferencing: string, fields: object, atGate = (_server: FakeApiServer) => {}) {
  useFakeClock();
  const server = new FakeApiServer();
  const images: string[] = [];
  const runStep = async (_workflow, { step }) => {
    images.push(step.containers[0].spec.image);
    return { phase: 'Succeeded' };
  };
  const leader = startReplica(server, runStep, { workflowRestrictions: { templateReferencing } });
  onTestFinished(() => leader.end());
  leader.lead();
  server.templates.set('approved', templateOf('good', 1));
  server.put({ ...workflowOf('wf', {}), ...fields });
  await runUntil(server, () => true);
  if (server.objects.get('wf').status.phase === 'Running') {
    atGate(server);
    server.put(resumed(server.objects.get('wf'), undefined, Date.now()));
    await runUntil(server, () => true);
  }
  const { phase, message = '' } = server.objects.get('wf').status;
  return [`${phase}: ${message}`, images];
}

test.for(
  ['Strict', 'Secure'].flatMap(
    (mode) =>
      [
        [mode, { spec: specOf('bad') }, /^Error: workflows must use workflowTemplateRef/, []],
        [
          mode,
          { spec: { workflowTemplateRef, serviceAccountName: 'admin', podSpecPatch: '{}' } },
          /^Error: fields \[podSpecPatch serviceAccountName\] are not permitted/,
          [],
        ],
        [mode, { spec: { workflowTemplateRef, arguments: {}, priority: 1 } }, /^Succeeded/, ['good']],
        [
          mode,
          { spec: { workflowTemplateRef }, status: { storedWorkflowTemplateSpec: specOf('bad') } },
          /^Succeeded/,
          ['good'],
        ],
      ] as const,
  ),
)('under %s, %j', async ([mode, fields, end, images]) => {
  expect(await run(mode, fields)).toEqual([expect.stringMatching(end), images]);
});

test.for([
  ['Strict', /^Succeeded/, ['good']],
  ['Secure', /^Error: WorkflowSpec may not change/, []],
] as const)('under %s, a template that changes during the run', async ([mode, end, images]) => {
  const change = (server: FakeApiServer) => void server.templates.set('approved', templateOf('new', 2));
  expect(await run(mode, { spec: { workflowTemplateRef } }, change)).toEqual([
    expect.stringMatching(end),
    images,
  ]);
});
