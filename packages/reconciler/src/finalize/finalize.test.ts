import { BelayError } from '@belay/core';
import { ApiError } from '@belay/kube';
import { retried } from '@belay/workflow';
import { expect, onTestFinished, test } from 'vitest';
import { FakeApiServer } from '../api-server.fixture.ts';
import { runUntil, settle, startReplica, useFakeClock, workflowOf } from '../replica.fixture.ts';
import { cleanUpLabel } from './retention.ts';

const main = { name: 'main', steps: [[{ name: 'a', template: 'leaf' }]] };
const podOf = (name: string, phase: string, uid = 'uid-wf') => ({
  metadata: { name, ownerReferences: [{ uid }] },
  status: { phase },
});

async function startLeader() {
  useFakeClock();
  const server = new FakeApiServer();
  const leader = startReplica(server, async () => ({ phase: 'Succeeded' }));
  onTestFinished(() => leader.end());
  leader.lead();
  await runUntil(server, () => true);
  return { server, events: leader.events };
}

const refuseResults = (error: Error) => (object) => {
  if (object.status.progress === '1/1') throw error;
};

const endings = [
  ["the engine's own", [main], () => {}, 'Succeeded', /^$/],
  ['an invalid spec', [], () => {}, 'Failed', /^invalid spec/],
  [
    'a status that is too large',
    [main],
    refuseResults(new ApiError(413, { reason: 'RequestEntityTooLarge' })),
    'Error',
    /too large to store/,
  ],
  [
    'a status that is invalid',
    [main],
    refuseResults(new ApiError(422, { reason: 'Invalid' })),
    'Error',
    /Invalid/,
  ],
  ['a defect', [main], refuseResults(BelayError.from(new TypeError('oops'))), 'Error', /oops/],
] as const;

test.for(endings)(
  'an ending is reported once and expires, though every reply is lost: %s',
  async ([, templates, admit, phase, message]) => {
    const { server, events } = await startLeader();
    let status;
    server.admit = admit;
    server.onReplace = (_, after) => (status = after.status);
    server.put(workflowOf('wf', { ttlStrategy: { secondsAfterCompletion: 5 } }, [...templates]));
    for (let count = 0; !status?.finishedAt && count < 200; count++, await settle()) {
      const next = server.inFlight.shift();
      next?.deliver(next.isWrite ? 'loseReply' : undefined);
      // The write is sent again, and the reply to that arrives.
      if (next?.isWrite) server.inFlight.pop()?.deliver();
    }
    await runUntil(server, () => server.objects.size === 0);
    expect(status.phase).toBe(phase);
    expect(status.message ?? '').toMatch(message);
    expect(events.filter((event) => /Workflow(Succeeded|Failed)/.test(event))).toHaveLength(1);
    expect(Date.now() - Date.parse(status.finishedAt)).toBe(5000);
  },
);

test('a workflow whose status grows too large runs its exit handler, and can be retried', async () => {
  useFakeClock();
  const server = new FakeApiServer();
  const ran: string[] = [];
  let result = 'huge';
  const leader = startReplica(server, async (_workflow, { nodeName }, { signal }) => {
    signal.throwIfAborted();
    ran.push(nodeName);
    return { phase: 'Succeeded', result: nodeName.endsWith('onExit') ? '' : result };
  });
  onTestFinished(() => leader.end());
  leader.lead();
  server.admit = (object) => {
    if (JSON.stringify(object).includes('huge')) throw new ApiError(413, { reason: 'RequestEntityTooLarge' });
  };
  const ended = async () => {
    await runUntil(server, () => server.objects.get('wf').status?.finishedAt);
    return server.objects.get('wf').status;
  };
  server.put(workflowOf('wf', { onExit: 'leaf' }, [main]));
  expect(await ended()).toMatchObject({
    phase: 'Error',
    message: expect.stringContaining('too large to store'),
  });
  expect(ran).toEqual(['wf[0].a', 'wf.onExit']);

  result = 'small';
  server.put(retried(server.objects.get('wf'), {}, Date.now()).workflow);
  expect((await ended()).phase).toBe('Succeeded');
});

test('a status that cannot be read keeps its nodes, and the workflow still expires', async () => {
  const { server } = await startLeader();
  const nodes = { wf: { id: 'wf', name: 'wf', type: 'FromTheFuture', phase: 'Succeeded' } };
  let status;
  server.onReplace = (_, after) => (status = after.status);
  const workflow = workflowOf('wf', { ttlStrategy: { secondsAfterCompletion: 5 } }, [main]);
  server.put({ ...workflow, status: { phase: 'Running', nodes } });
  await runUntil(server, () => server.objects.size === 0);
  expect(status).toMatchObject({ phase: 'Failed', message: expect.stringContaining('nodes.wf.type'), nodes });
});

const podGC = (deleteDelayDuration: string) => ({
  podGC: { strategy: 'OnWorkflowCompletion', deleteDelayDuration },
});
const ttl = (secondsAfterCompletion: number) => ({ ttlStrategy: { secondsAfterCompletion } });
const listPods = ['get Workflow', 'list Pod', 'get Workflow'];
const stopsPods = [...listPods, 'patch Pod live', 'patch Workflow wf'];
const deletesPods = [...listPods, 'delete Pod live', 'delete Pod done', 'patch Workflow wf'];
const expires = ['get Workflow', 'delete Workflow wf'];

test.for([
  ['a time to live that has run out leaves pods to their owner', { ...ttl(0), ...podGC('0s') }, expires],
  ['live pods are stopped', {}, stopsPods],
  ['a pod that podGC deletes now is not stopped first', podGC('0s'), deletesPods],
  [
    'each stage runs when it is due',
    { ...ttl(20), ...podGC('10s') },
    [...stopsPods, ...deletesPods, ...expires],
  ],
] as const)('%s', async ([, spec, requests]) => {
  const { server } = await startLeader();
  server.pods = [podOf('live', 'Running'), podOf('done', 'Succeeded'), podOf('foreign', 'Running', 'other')];
  const { metadata, ...workflow } = workflowOf('wf', spec);
  const labels = { 'workflows.argoproj.io/completed': 'true', [cleanUpLabel]: '0' };
  server.requests.length = 0;
  server.put({
    ...workflow,
    metadata: { ...metadata, labels },
    status: { phase: 'Error', finishedAt: new Date().toISOString() },
  });
  await runUntil(
    server,
    () => (server.objects.get('wf')?.metadata.labels[cleanUpLabel] ?? 'never') === 'never',
  );
  expect(server.requests).toEqual(requests);
});

test.for([
  ['runs its exit handler', 'wf[0].a', ['wf.onExit']],
  ['ends at once if its exit handler does not fit either', '"Running"', []],
] as const)('a workflow whose first status is too large %s', async ([, tooMuch, expected]) => {
  useFakeClock();
  const server = new FakeApiServer();
  const ran: string[] = [];
  const leader = startReplica(server, async (_workflow, { nodeName }) => {
    ran.push(nodeName);
    return { phase: 'Succeeded' };
  });
  onTestFinished(() => leader.end());
  leader.lead();
  server.admit = (object) => {
    if (JSON.stringify(object).includes(tooMuch))
      throw new ApiError(413, { reason: 'RequestEntityTooLarge' });
  };
  const synchronization = { mutexes: [{ name: 'one' }] };
  server.put(workflowOf('wf', { onExit: 'leaf', synchronization }, [main]));
  await runUntil(server, () => server.objects.get('wf').status?.finishedAt);
  const { phase, message } = server.objects.get('wf').status;
  expect([phase, message, ran]).toEqual(['Error', expect.stringContaining('too large to store'), expected]);
});

test('a workflow that has crashed the controller twice ends without running, and can be retried', async () => {
  useFakeClock();
  const server = new FakeApiServer();
  const ran: string[] = [];
  const leader = startReplica(server, async (workflow) => {
    ran.push(workflow);
    return { phase: 'Succeeded' };
  });
  onTestFinished(() => leader.end());
  leader.blame().culprit = 'uid-wf';
  leader.lead();
  for (const name of ['wf', 'other']) server.put(workflowOf(name, {}, [main]));
  const ended = () => [...server.objects.values()].every(({ status }) => status?.finishedAt);
  await runUntil(server, ended);
  expect(server.objects.get('wf').status).toMatchObject({
    phase: 'Error',
    message: expect.stringContaining('crashed twice'),
  });
  expect(ran).toEqual(['other']);

  server.put(retried(server.objects.get('wf'), {}, Date.now()).workflow);
  await runUntil(server, ended);
  expect(ran).toEqual(['other', 'wf']);
});
