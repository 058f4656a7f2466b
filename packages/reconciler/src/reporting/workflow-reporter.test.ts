import { Secrets } from '@belay/core';
import { expect, test } from 'vitest';
import { WorkflowReporter } from './workflow-reporter.ts';

const password = 'Hunter2_Hunter2';
const encoded = Buffer.from(password).toString('base64');

test.for([
  { parameters: [{ name: 'p', value: password }] },
  { parameters: [{ name: 'p', value: encoded }] },
  { parameters: [{ name: 'p', value: JSON.stringify({ data: { password: encoded } }) }] },
  { result: JSON.stringify([password]) },
  { result: `${password}\n` },
])('an output that another process stored is in no Event: %j', (outputs) => {
  const messages: string[] = [];
  const dependencies = Object({
    events: { record: (_workflow, { message }) => messages.push(message), recordWhenIdle() {} },
    config: () => ({}),
    log: { debug() {}, info() {} },
    meters: { workflowFinished() {} },
  });
  const object = { metadata: { name: 'wf' }, status: { phase: 'Running' } };
  const reporter = new WorkflowReporter(dependencies, object, new Secrets());
  const message = `the name ${password} is invalid`;
  const use = { id: 'use', name: 'wf.use', phase: 'Failed', message };
  const status = {
    phase: 'Failed',
    message,
    nodes: { read: { id: 'read', name: 'wf.read', phase: 'Succeeded', outputs }, use },
  };
  reporter.progressed(status);
  reporter.finished(status);
  expect(messages).toEqual([
    'Failed node wf.use: the name (hidden) is invalid',
    'the name (hidden) is invalid',
  ]);
});
