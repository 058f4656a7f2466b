import { BelayError } from '@belay/core';
import { ApiError } from '@belay/kube';
import { expect, onTestFinished, test, vi } from 'vitest';
import { FakeApiServer } from './api-server.fixture.ts';
import { runUntil, startReplica, useFakeClock, workflowOf } from './replica.fixture.ts';

const webhook = 'admission webhook "hook.example.com" denied the request: not now';
const policy = "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: not now";

test.for([
  new ApiError(403, { reason: 'Forbidden', message: webhook }),
  new ApiError(400, { reason: 'BadRequest', message: webhook }),
  new ApiError(422, { reason: 'Invalid', message: policy }),
  new ApiError(401, { reason: 'Unauthorized' }),
  new BelayError('CredentialsFailed', 'the plugin failed'),
])('a step runs once while the write of its result is refused: %s', async (refusal) => {
  useFakeClock();
  const server = new FakeApiServer();
  const runStep = vi.fn(async () => ({ phase: 'Succeeded' }));
  const leader = startReplica(server, runStep);
  onTestFinished(() => leader.end());
  leader.lead();
  const mendedAt = Date.now() + 120_000;
  server.admit = ({ status }) => {
    if (status.finishedAt && Date.now() < mendedAt) throw refusal;
  };
  server.put(workflowOf('wf', { entrypoint: 'leaf' }));
  await runUntil(server, () => server.objects.get('wf').status?.finishedAt);
  expect(server.objects.get('wf').status.phase).toBe('Succeeded');
  expect(runStep).toHaveBeenCalledOnce();
  expect(leader.events).toEqual(['wf WorkflowRunning', 'wf WorkflowUpdateRefused', 'wf WorkflowSucceeded']);
});

test('after a restart, a lock holder whose status is refused keeps its lock and freezes no other', async () => {
  useFakeClock();
  const server = new FakeApiServer();
  const holding = (name: string, mutex: string) =>
    workflowOf(name, { synchronization: { mutexes: [{ name: mutex }] } }, [{ name: 'main', suspend: {} }]);
  const [first, second] = [startReplica(server, () => {}), startReplica(server, () => {})];
  onTestFinished(() => second.end());
  first.lead();
  server.put(holding('stuck', 'a'));
  await runUntil(server, () => true);
  first.end();
  server.admit = ({ metadata }) => {
    if (metadata.name === 'stuck') throw new ApiError(403, { reason: 'Forbidden', message: webhook });
  };
  second.lead();
  server.put(holding('rival', 'a'));
  server.put(holding('other', 'b'));
  await runUntil(server, () => server.objects.get('other').status?.phase === 'Running');
  expect(server.objects.get('rival').status.phase).toBe('Pending');
});
