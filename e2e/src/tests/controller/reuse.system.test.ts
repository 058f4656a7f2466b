import { describe, inject, test, type TestContext } from 'vitest';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { launchController } from '../../harness/controller.ts';
import { act, configMap, gate, inTurn, pause } from './specs.fixture.ts';
import { connect, nodeOf, nodesOf, tenantOf, until } from './tenant.fixture.ts';

async function siteOf({ onTestFinished }: TestContext) {
  const id = uniqueName('reuse');
  const cluster = await connect(inject('kubeconfig'), id);
  onTestFinished(() => cluster.client.close());
  const tenant = await tenantOf(cluster);
  const serve = async () => {
    const controller = await launchController(cluster.kubeconfig, [
      '--no-leader-election',
      `--instance-id=${id}`,
      '-n',
      tenant.namespace,
    ]);
    onTestFinished(async () => {
      await controller.stop();
    });
    return controller;
  };
  return { tenant, serve };
}

describe.concurrent('under the controller', () => {
  test('a mutex goes to workflows in turn, by priority and age, and its holder keeps it across a restart', async (context) => {
    const { expect } = context;
    const { tenant, serve } = await siteOf(context);
    const phases = async () =>
      (await tenant.list('Workflow')).map(({ metadata, status }) => `${metadata.name} ${status.phase}`);
    const first = await serve();
    for (const [name, priority] of [
      ['z-holder', 0],
      ['a-older', 0],
      ['b-newer', 0],
      ['c-urgent', 5],
    ] as const) {
      await tenant.submit(
        name,
        inTurn(
          { pause },
          { priority, synchronization: priority ? { mutex: { name: 'm' } } : { mutexes: [{ name: 'm' }] } },
        ),
      );
      const { metadata } = await tenant.when(name, ({ status }) => status.nodes?.[name] ?? status.message);
      // A creation time is in whole seconds.
      if (name === 'a-older') await until(() => Date.now() > Date.parse(metadata.creationTimestamp) + 1100);
    }
    expect((await tenant.argo('get a-older --no-color')).stdout).toContain(
      `Waiting for ${tenant.namespace}/Mutex/m lock`,
    );
    await first.stop();
    await (await serve()).says(/leading/);

    await tenant.argo('resume z-holder');
    await tenant.reaches('c-urgent', 'pause');
    expect(await phases()).toEqual([
      'a-older Pending',
      'b-newer Pending',
      'c-urgent Running',
      'z-holder Succeeded',
    ]);
    await tenant.remove('Workflow', 'c-urgent');
    await tenant.reaches('a-older', 'pause');
    await tenant.argo('terminate b-newer');
    expect((await tenant.ended('b-newer')).status).toMatchObject({ phase: 'Failed', nodes: {} });
  });

  test('steps share a semaphore, which follows its ConfigMap and is released by `argo resume`', async (context) => {
    const { expect } = context;
    const { tenant, serve } = await siteOf(context);
    await serve();
    await tenant.make('ConfigMap', 'sizes', { data: { pool: '1' } });
    const synchronization = { semaphores: [{ configMapKeyRef: { name: 'sizes', key: 'pool' } }] };
    const steps = [[{ name: 's', inline: { ...pause, synchronization }, withSequence: { count: 4 } }]];
    await tenant.submit('pool', { entrypoint: 'main', templates: [{ name: 'main', steps }] });
    const standing = (wanted: string) =>
      tenant.when(
        'pool',
        (workflow) =>
          nodesOf(workflow)
            .filter(({ type }) => type === 'Suspend')
            .map(({ phase }) => phase[0])
            .toSorted((a, b) => a.localeCompare(b))
            .join('') === wanted,
      );
    await standing('PPPR');
    await tenant.patch('ConfigMap', 'sizes', { data: { pool: '2' } });
    expect((await standing('PPRR')).status.synchronization.semaphore.holding[0].holders).toHaveLength(2);
    await tenant.argo('resume pool');
    await standing('RRSS');
    await tenant.argo('resume pool');
    expect((await tenant.ended('pool')).status.phase).toBe('Succeeded');
  });

  test('a workflow from a template keeps its copy, takes supplied outputs, and can be retried', async (context) => {
    const { expect } = context;
    const { tenant, serve } = await siteOf(context);
    const first = await serve();
    const ask = {
      ...pause,
      outputs: { parameters: [{ name: 'word', globalName: 'word', valueFrom: { supplied: {} } }] },
    };
    const make = act(
      'create',
      configMap('made', { said: '{{workflow.parameters.who}} {{workflow.outputs.parameters.word}}' }),
    );
    await tenant.make('ConfigMap', 'door', { data: { state: 'broken' } });
    await tenant.make('WorkflowTemplate', 'base', {
      spec: inTurn(
        { ask, wait: gate('door'), make },
        {
          arguments: { parameters: [{ name: 'who', value: 'nobody' }] },
          ttlStrategy: { secondsAfterSuccess: 0 },
        },
      ),
    });
    expect(await tenant.argo('submit --from workflowtemplate/base --name copy -p who=me')).toMatchObject({
      status: 0,
    });
    await tenant.reaches('copy', 'ask');
    await tenant.remove('WorkflowTemplate', 'base');
    await first.stop();
    await serve();
    await tenant.argo('node set copy --output-parameter word=hello --node-field-selector displayName=ask');
    await tenant.argo('resume copy');
    expect(nodeOf(await tenant.ended('copy'), 'wait').phase).toBe('Failed');
    await tenant.setGate('door', 'open');
    expect(await tenant.argo('retry copy')).toMatchObject({ status: 0 });
    await until(async () => !(await tenant.find('Workflow', 'copy')));
    expect((await tenant.find('ConfigMap', 'made')).data).toEqual({ said: 'me hello' });
  });
});
