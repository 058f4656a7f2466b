import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { WorkflowRun } from '../loop/workflow-run.ts';
import { workflowOf } from '../workflow.fixture.ts';
import { runInProcess } from './in-process.ts';

const runStep = (start, context) => runInProcess(start, context, Object({ workflow: {} }));

test.for([
  ['POST', {}, 1, 'Error'],
  ['patch', {}, 1, 'Error'],
  ['POST', { retryStrategy: { limit: 1 } }, 1, 'Error'],
  ['POST', { retryStrategy: { limit: 1, retryPolicy: 'OnError' } }, 2, 'Succeeded'],
  ['PUT', {}, 2, 'Succeeded'],
  ['GET', {}, 2, 'Succeeded'],
] as const)('after a crash, a %s with %j has arrived %i times', async ([method, fields, count, phase]) => {
  let arrived = 0;
  const server = createServer((_request, response) => {
    if (++arrived > 1) response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${Object(server.address()).port}`;
  const workflow = await workflowOf({ http: { url, method }, ...fields });
  let stored;
  const store = {
    async save(_changed, snapshot) {
      const { status } = snapshot();
      await new Promise((resolve) => setTimeout(resolve, 20));
      stored = status;
    },
  };
  const first = new WorkflowRun(workflow, { store, runStep });
  await once(server, 'request');
  const atCrash = stored;
  first.detach();
  await expect(first.finished).rejects.toThrow('another process');

  const { status } = await new WorkflowRun(workflow, { store, runStep }, atCrash).finished;
  expect([arrived, status.phase]).toEqual([count, phase]);
  expect(status.message ?? '').toMatch(phase === 'Error' ? /not safe to repeat/ : /^$/);
});
