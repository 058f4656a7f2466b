import { expect, onTestFinished, test } from 'vitest';
import { FakeApiServer } from '../api-server.fixture.ts';
import { runUntil, startReplica, useFakeClock, workflowOf } from '../replica.fixture.ts';
import { parallelismLabel } from './postpone.ts';

/** Every workflow waits until it is stopped. */
async function startCluster(settings: object, labels = (_namespace: string) => ({})) {
  useFakeClock();
  const server = new FakeApiServer();
  const lead = () => {
    const replica = startReplica(server, () => {}, settings, labels);
    onTestFinished(() => replica.end());
    replica.lead();
    return replica;
  };
  const leader = lead();
  const inPhase = async (phase: string) => {
    await runUntil(server, () => true);
    return [...server.objects.values()].flatMap(({ metadata, status }) =>
      status?.phase === phase ? metadata.name : [],
    );
  };
  let second = 0;
  async function submit(name: string, spec = {}, namespace = 'default') {
    const { metadata, ...workflow } = workflowOf(name, spec, [{ name: 'main', suspend: {} }]);
    const creationTimestamp = new Date(1000 * second++).toISOString();
    server.put({ ...workflow, metadata: { ...metadata, namespace, creationTimestamp } });
    await runUntil(server, () => true);
  }
  const stop = (name: string) => {
    const object = server.objects.get(name);
    server.put({ ...object, spec: { ...object.spec, shutdown: 'Terminate' } });
  };
  return { server, leader, lead, inPhase, submit, stop };
}

test('workflows past the limit are Pending, and start by priority and then by age', async () => {
  const { server, inPhase, submit, stop } = await startCluster({ parallelism: 1 });
  for (const [name, priority] of Object.entries({ first: 0, old: 0, young: 0, urgent: 5 }))
    await submit(name, { priority });
  expect(await inPhase('Pending')).toEqual(['old', 'young', 'urgent']);
  expect(server.objects.get('old').status.message).toContain('too many workflows');
  for (const name of ['first', 'urgent', 'old', 'young']) {
    expect(await inPhase('Running')).toEqual([name]);
    expect(server.objects.get(name).status.message).toBeUndefined();
    stop(name);
  }
});

test('a workflow that is stopped while it waits ends at once, and frees no place', async () => {
  const { inPhase, submit, stop } = await startCluster({ parallelism: 1 });
  for (const name of ['a', 'b', 'c']) await submit(name);
  stop('b');
  expect([await inPhase('Running'), await inPhase('Failed')]).toEqual([['a'], ['b']]);
});

test("a full namespace holds up no other, and its label takes the setting's place", async () => {
  const labels = (namespace: string) => (namespace === 'large' ? { [parallelismLabel]: '2' } : {});
  const { inPhase, submit } = await startCluster({ namespaceParallelism: 1 }, labels);
  for (const name of ['small-1', 'small-2', 'large-1', 'large-2', 'large-3'])
    await submit(name, {}, name.slice(0, 5));
  expect(await inPhase('Running')).toEqual(['small-1', 'large-1', 'large-2']);
});

test('a new leader counts what is running before it starts more', async () => {
  const { leader, lead, inPhase, submit, stop } = await startCluster({ parallelism: 1 });
  for (const name of ['a', 'b', 'c']) await submit(name, { priority: Number(name === 'c') });
  stop('a');
  expect(await inPhase('Running')).toEqual(['c']);
  leader.end();
  lead();
  expect(await inPhase('Running')).toEqual(['c']);
  stop('c');
  expect(await inPhase('Running')).toEqual(['b']);
});
