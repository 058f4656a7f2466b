import { beforeAll, describe, inject, test } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { isolatedNamespace } from '../../harness/controller.fixture.ts';
import { connectToCluster, nodeOf, nodesOf, type TestCluster } from '../../harness/namespace.fixture.ts';
import { configMap, gate, pause, resourceStep, sequence } from '../../harness/specs.fixture.ts';

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await connectToCluster(inject('kubeconfig'), undefined);
  return () => cluster.client.close();
});

describe.concurrent('under the controller', () => {
  test('a mutex goes to workflows in turn, by priority and age, and its holder keeps it across a restart', async (context) => {
    const { expect } = context;
    const { ns, serve } = await isolatedNamespace(context, cluster);
    const phases = async () =>
      (await ns.list('Workflow')).map(({ metadata, status }) => `${metadata.name} ${status.phase}`);
    const first = await serve();
    for (const [name, priority] of [
      ['z-holder', 0],
      ['a-older', 0],
      ['b-newer', 0],
      ['c-urgent', 5],
    ] as const) {
      await ns.submit(
        name,
        sequence(
          { pause },
          { priority, synchronization: priority ? { mutex: { name: 'm' } } : { mutexes: [{ name: 'm' }] } },
        ),
      );
      const { metadata } = await ns.when(name, ({ status }) => status.nodes?.[name] ?? status.message);
      // A creation time is in whole seconds.
      if (name === 'a-older') await until(() => Date.now() > Date.parse(metadata.creationTimestamp) + 1100);
    }
    expect((await ns.argo('get a-older --no-color')).stdout).toContain(
      `Waiting for ${ns.namespace}/Mutex/m lock`,
    );
    await first.stop();
    await (await serve()).waitForLog(/leading/);

    await ns.argo('resume z-holder');
    await ns.reaches('c-urgent', 'pause');
    expect(await phases()).toEqual([
      'a-older Pending',
      'b-newer Pending',
      'c-urgent Running',
      'z-holder Succeeded',
    ]);
    await ns.remove('Workflow', 'c-urgent');
    await ns.reaches('a-older', 'pause');
    await ns.argo('terminate b-newer');
    expect((await ns.ended('b-newer')).status).toMatchObject({ phase: 'Failed', nodes: {} });
  });

  test('steps share a semaphore, which follows its ConfigMap and is released by `argo resume`', async (context) => {
    const { expect } = context;
    const { ns, serve } = await isolatedNamespace(context, cluster);
    await serve();
    await ns.make('ConfigMap', 'sizes', { data: { pool: '1' } });
    const synchronization = { semaphores: [{ configMapKeyRef: { name: 'sizes', key: 'pool' } }] };
    const steps = [[{ name: 's', inline: { ...pause, synchronization }, withSequence: { count: 4 } }]];
    await ns.submit('pool', { entrypoint: 'main', templates: [{ name: 'main', steps }] });
    const untilPhases = (wanted: string) =>
      ns.when(
        'pool',
        (workflow) =>
          nodesOf(workflow)
            .filter(({ type }) => type === 'Suspend')
            .map(({ phase }) => phase[0])
            .toSorted((a, b) => a.localeCompare(b))
            .join('') === wanted,
      );
    await untilPhases('PPPR');
    await ns.patch('ConfigMap', 'sizes', { data: { pool: '2' } });
    expect((await untilPhases('PPRR')).status.synchronization.semaphore.holding[0].holders).toHaveLength(2);
    await ns.argo('resume pool');
    await untilPhases('RRSS');
    await ns.argo('resume pool');
    expect((await ns.ended('pool')).status.phase).toBe('Succeeded');
  });

  test('a workflow from a template keeps its copy, takes supplied outputs, and can be retried', async (context) => {
    const { expect } = context;
    const { ns, serve } = await isolatedNamespace(context, cluster);
    const first = await serve();
    const ask = {
      ...pause,
      outputs: { parameters: [{ name: 'word', globalName: 'word', valueFrom: { supplied: {} } }] },
    };
    const make = resourceStep(
      'create',
      configMap('made', { said: '{{workflow.parameters.who}} {{workflow.outputs.parameters.word}}' }),
    );
    await ns.make('ConfigMap', 'door', { data: { state: 'broken' } });
    await ns.make('WorkflowTemplate', 'base', {
      spec: sequence(
        { ask, wait: gate('door'), make },
        {
          arguments: { parameters: [{ name: 'who', value: 'nobody' }] },
          ttlStrategy: { secondsAfterSuccess: 0 },
        },
      ),
    });
    expect(await ns.argo('submit --from workflowtemplate/base --name copy -p who=me')).toMatchObject({
      status: 0,
    });
    await ns.reaches('copy', 'ask');
    await ns.remove('WorkflowTemplate', 'base');
    await first.stop();
    await serve();
    await ns.argo('node set copy --output-parameter word=hello --node-field-selector displayName=ask');
    await ns.argo('resume copy');
    expect(nodeOf(await ns.ended('copy'), 'wait').phase).toBe('Failed');
    await ns.setGate('door', 'open');
    expect(await ns.argo('retry copy')).toMatchObject({ status: 0 });
    await until(async () => !(await ns.find('Workflow', 'copy')));
    expect((await ns.find('ConfigMap', 'made')).data).toEqual({ said: 'me hello' });
  });
});
