import { KubeClient } from '@belay/kube';
import { expect, onTestFinished, test } from 'vitest';
import { access, admin, kubectl, namespace, newTask } from './cluster.fixture.ts';
import { captureLog } from './program.fixture.ts';
import { Reporter } from './reporter.ts';

const { signal } = new AbortController();
const completed = 'workflows.argoproj.io/report-outputs-completed';
const soon = { timeout: 60_000 };

function clientOf(user: string) {
  const client = new KubeClient({ ...access, impersonate: { user } });
  onTestFinished(() => client.close());
  return client;
}

test('a step that ends at once costs one write, which has its outputs and its idempotency key', async () => {
  const { task, stored } = await newTask();
  const reporter = new Reporter(admin, task, signal);
  reporter.progress('creating');
  reporter.running();
  await reporter.finish({ phase: 'Succeeded', outputs: { a: 'é' }, result: 'r' });
  expect(await stored()).toMatchObject({
    metadata: {
      generation: 1,
      labels: { 'workflows.argoproj.io/workflow': 'wf', [completed]: 'true' },
      annotations: { 'belay/created-by': task.idempotencyKey },
    },
    phase: 'Succeeded',
    outputs: { parameters: [{ name: 'a', value: 'é' }], result: 'r' },
  });
});

test('progress and the result need only the rights to create and patch', async () => {
  const user = `${namespace}-reporter`;
  await kubectl(
    '-n',
    namespace,
    'create',
    'role',
    user,
    '--verb=create,patch',
    '--resource=workflowtaskresults',
  );
  await kubectl('-n', namespace, 'create', 'rolebinding', user, `--role=${user}`, `--user=${user}`);
  const canPatch = () =>
    kubectl('-n', namespace, 'auth', 'can-i', 'patch', 'workflowtaskresults', `--as=${user}`);
  await expect.poll(canPatch, soon).toMatchObject({ stdout: 'yes\n' });

  const { task, stored } = await newTask();
  const reporter = new Reporter(clientOf(user), task, signal);
  reporter.progress('creating');
  await expect
    .poll(stored, soon)
    .toMatchObject({ phase: 'Pending', message: 'creating', metadata: { labels: { [completed]: 'false' } } });
  reporter.running();
  reporter.progress('waiting');
  await expect.poll(stored, soon).toMatchObject({ phase: 'Running', message: 'waiting' });
  await reporter.finish({ phase: 'Succeeded' });
  expect(await stored()).toMatchObject({ phase: 'Succeeded' });
  expect(await stored()).not.toHaveProperty('message');
});

test('an interrupted step stores how far it got, and the next pod carries on from there', async () => {
  const { task, stored } = await newTask();
  const first = new Reporter(admin, task, signal);
  first.running();
  expect(await first.finish(undefined)).toEqual({ phase: 'Running' });
  expect(await stored()).toMatchObject({ phase: 'Running' });

  const second = new Reporter(admin, { ...task, acted: true }, signal);
  second.progress('still waiting');
  await second.finish(undefined);
  expect(await stored()).toMatchObject({ phase: 'Running', message: 'still waiting' });
});

test("a new attempt takes over an earlier one's WorkflowTaskResult, and keeps none of its outputs", async () => {
  const { task, stored } = await newTask();
  await new Reporter(admin, task, signal).finish({ phase: 'Succeeded', outputs: { a: 'old' } });
  await new Reporter(admin, { ...task, idempotencyKey: 'next' }, signal).finish({ phase: 'Failed' });
  expect(await stored()).toMatchObject({
    phase: 'Failed',
    metadata: { annotations: { 'belay/created-by': 'next' } },
  });
  expect(await stored()).not.toHaveProperty('outputs');
});

test('without rights it warns once, and still returns the result', async () => {
  const [{ task, stored }, log] = [await newTask(), captureLog()];
  const reporter = new Reporter(clientOf('nobody'), task, signal);
  reporter.running();
  await expect.poll(log, soon).toContain('warning: cannot report in a WorkflowTaskResult');
  expect(await reporter.finish({ phase: 'Succeeded' })).toEqual({ phase: 'Succeeded' });
  expect(log().match(/warning/g)).toHaveLength(1);
  expect(await stored()).toBeUndefined();
});
