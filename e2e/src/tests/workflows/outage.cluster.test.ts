import { startSandbox, type Sandbox } from '@belay/sandbox';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { proxyForTest } from '../../harness/api-proxy.fixture.ts';
import { configMap, startBelay, uniqueName, workflowOf } from '../../harness/belay.fixture.ts';
import { kubectlFor } from '../../harness/kubectl.fixture.ts';

let sandbox: Sandbox;
let kubectl: ReturnType<typeof kubectlFor>;
beforeAll(async () => {
  sandbox = await startSandbox();
  kubectl = kubectlFor(sandbox.kubeconfig);
});
afterAll(() => sandbox.stop());

test('a wait outlasts the API server, and says that it is away', async () => {
  const name = uniqueName('gate');
  const resource = {
    action: 'create',
    manifest: configMap({ name }, { gate: 'shut' }),
    successCondition: 'data.gate == open',
  };
  const run = startBelay(['run', '-'], { ...sandbox, stdin: workflowOf([{ name: 'main', resource }]) });
  await run.waitForLog(/data\.gate.*"shut"/);

  await sandbox.killApiServer();
  await run.waitForLog(/cannot reach the API server/);
  await sandbox.startApiServer();
  await kubectl(`patch configmap ${name} -p {"data":{"gate":"open"}}`);

  expect(await run.ended).toMatchObject({ status: 0 });
});

test('creates cut off before, during and after their write each leave exactly one object', async () => {
  const label = uniqueName('storm');
  const size = 60;
  const named = (index: number) =>
    index % 2 ? { generateName: `s${index}-` } : { name: `${label}-${index}` };
  const templates = Array.from({ length: size }, (_, index) => ({
    name: `s${index}`,
    resource: {
      action: 'create',
      manifest: configMap({ ...named(index), labels: { label } }, { step: `${index}` }),
    },
  }));
  const main = { name: 'main', steps: [templates.map(({ name }) => ({ name, template: name }))] };

  // The first ten writes are stored but never answered. The server dies on the tenth, with others in flight.
  const unanswered: string[] = [];
  let kill = () => {};
  const killed = new Promise<void>((resolve) => (kill = resolve)).then(() => sandbox.killApiServer());
  const { kubeconfig } = await proxyForTest(sandbox.kubeconfig, {
    beforeReply: async ({ method = '' }) => {
      if (method !== 'POST' || unanswered.length === 10) return undefined;
      if (unanswered.push(method) === 10) kill();
      await killed;
      return 'drop';
    },
  });
  const run = startBelay(['run', '-'], { kubeconfig, stdin: workflowOf([main, ...templates]) });
  await killed;
  await run.waitForLog(/cannot reach the API server/);
  await sandbox.startApiServer();

  expect(await run.ended).toMatchObject({ status: 0 });
  const steps = await kubectl(`get configmaps -l label=${label} -o jsonpath={.items[*].data.step}`);
  expect(
    steps
      .split(' ')
      .map(Number)
      .toSorted((a, b) => a - b),
  ).toEqual(templates.map((_, index) => index));
});
