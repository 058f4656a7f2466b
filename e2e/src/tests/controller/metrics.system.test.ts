import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { objectAt, parseYaml, textAt } from '@belay/core';
import { expect, inject, test } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { scratchFolder } from '../../harness/belay.fixture.ts';
import { outputOf, startCommand } from '../../harness/command.ts';
import { isolatedNamespace } from '../../harness/controller.fixture.ts';
import { helmEnvironment } from '../../harness/helm.ts';
import { argo, connectToCluster, nodeOf } from '../../harness/namespace.fixture.ts';
import { root } from '../../harness/paths.ts';
import { create, gate, pod, sequence } from '../../harness/specs.fixture.ts';

const cluster = await connectToCluster(inject('kubeconfig'), undefined);

const counted = (name: string) => ({
  prometheus: [
    { name, help: 'A "count"', labels: [{ key: 'status', value: '{{status}}' }], counter: { value: '1' } },
  ],
});

test('each ending is counted once across a restart, in a text that Prometheus accepts', async (context) => {
  const { ns, serve } = await isolatedNamespace(context, cluster);
  await ns.make('ConfigMap', 'door');
  const took = { name: 'took_seconds', help: 'Took', histogram: { buckets: [600], value: '{{duration}}' } };
  const age = { name: 'age_seconds', help: 'Age', gauge: { realtime: true, value: '{{workflow.duration}}' } };
  const steps = {
    make: { ...create('made-'), metrics: counted('made_total') },
    wait: { ...gate('door'), metrics: { prometheus: [took] } },
  };
  const synchronization = { mutexes: [{ name: 'one' }] };
  const first = await serve();
  await ns.submit(
    'counted',
    sequence(steps, { synchronization, metrics: { prometheus: [age, ...counted('runs_total').prometheus] } }),
  );
  await ns.reaches('counted', 'wait');
  await ns.submit('behind', sequence({ make: create('made-') }, { synchronization }));
  const inNamespace = (name: string, label: string) => `${name}{namespace="${ns.namespace}",${label}}`;
  await until(async () => (await first.metric(inNamespace('belay_lock_users', 'state="waiting"'))) === 1);
  expect(await first.metric(inNamespace('belay_workflows', 'phase="Running"'))).toBe(1);
  expect(await first.metric('argo_workflows_made_total{status="Succeeded"}')).toBe(1);
  await first.stop();

  const second = await serve();
  await until(async () => (await second.metric('argo_workflows_age_seconds')) > 0);
  await ns.setGate('door', 'open');
  await until(
    async () =>
      (await second.metric(inNamespace('belay_workflows_finished_total', 'phase="Succeeded"'))) === 2,
  );
  expect(await second.metric(inNamespace('belay_steps_finished_total', 'phase="Succeeded"'))).toBe(2);
  expect(await second.metric('argo_workflows_runs_total{status="Succeeded"}')).toBe(1);
  expect(await second.metric('argo_workflows_took_seconds_count')).toBe(1);
  const { text } = await second.get('/metrics');
  expect(text).not.toContain('made_total');
  // The names of some of Node's own metrics are against promtool's taste.
  const stdin = text.replace(/^(# \w+ )?nodejs_.*\n/gm, '');
  expect(await startCommand(['promtool', 'check', 'metrics'], { stdin }).ended).toMatchObject({
    status: 0,
    stderr: '',
  });
});

test('a run has the duration of the last as its estimate, after a restart too', async (context) => {
  const { ns, serve } = await isolatedNamespace(context, cluster);
  const labels = { [`${argo}/workflow-template`]: 'source' };
  await ns.make('ConfigMap', 'door', { data: { state: 'open' } });
  const spec = sequence({ wait: gate('door') });
  const first = await serve();
  expect((await ns.run('first', spec, { labels })).status).not.toHaveProperty('estimatedDuration');
  expect(nodeOf(await ns.run('second', spec, { labels }), 'wait').estimatedDuration).toBeGreaterThan(0);
  await first.stop();
  await serve();
  await until(
    async () => (await ns.run('', spec, { labels, generateName: 'later-' })).status.estimatedDuration > 0,
  );
});

test('failedPodRestart replaces a pod that never started, as often as it says', async (context) => {
  const { ns, serve } = await isolatedNamespace(context, cluster);
  await ns.make('ConfigMap', 'settings', { data: { failedPodRestart: '{enabled: true, maxRestarts: 1}' } });
  await serve({ flags: [`--configmap=${ns.namespace}/settings`] });
  await ns.submit('refused', sequence({ work: pod }));
  const refuse = async (earlier?: string) => {
    const { name, uid } = await until(async () => {
      const { metadata } = await ns.podOf('refused', 'work');
      return metadata.uid !== earlier && metadata;
    });
    await ns.patch(
      'Pod',
      name,
      { status: { phase: 'Failed', reason: 'UnexpectedAdmissionError' } },
      'status',
    );
    return uid;
  };
  await refuse(await refuse());
  expect(nodeOf(await ns.ended('refused'), 'work')).toMatchObject({ phase: 'Failed', failedPodRestarts: 1 });
});

test('with nodeEvents enabled, each node has an Event for its start and one for its end', async (context) => {
  const { ns, serve } = await isolatedNamespace(context, cluster);
  await ns.make('ConfigMap', 'settings', {
    data: { nodeEvents: '{enabled: true}', workflowEvents: '{enabled: false}' },
  });
  await serve({ flags: [`--configmap=${ns.namespace}/settings`] });
  await ns.run('wf', sequence({ make: create('made-') }));
  const events = await until(async () => {
    const found = await ns.list('Event');
    return found.length >= 6 && found;
  });
  expect(events.map(({ message }) => String(message)).toSorted()).toEqual(
    ['Running', 'Succeeded'].flatMap((phase) =>
      ['wf', 'wf[0]', 'wf[0].make'].map((name) => `${phase} node ${name}`),
    ),
  );
});

test("the chart's alerts fire when they should, and not before", async () => {
  const cwd = scratchFolder();
  const values = '--set=monitoring.serviceMonitor=true,monitoring.alerts=true';
  const command = [
    'helm',
    'template',
    'belay',
    join(root, 'apps/controller/chart'),
    '--namespace=own',
    values,
  ] as const;
  const objects = parseYaml(await outputOf(startCommand(command, { env: await helmEnvironment(4, cwd) })));
  const specOf = (kind: string) =>
    Object(objectAt(objects.find(({ value }) => textAt(value, 'kind') === kind)?.value, 'spec'));
  const job = specOf('ServiceMonitor').endpoints[0].relabelings[0].replacement;
  const cases = [
    ['BelayHasNoLeader', 'belay_leader{', '1+0x30', '0+0x30'],
    ['BelayIsOverloaded', 'belay_queue_depth{queue="capacity",', '0+0x30', '3+0x30'],
    ['BelayApiErrors', 'belay_api_errors_total{reason="unreachable",', '0+1x30', '0+60x30'],
    ['BelayCronRunsFail', 'belay_cron_runs_total{result="failed",', '4+0x30', '0+1x30'],
    ['BelayArchiveIsBehind', 'belay_workflows_awaiting_archive{', '0+0x30', '2+0x30'],
  ];
  expect(specOf('PrometheusRule').groups[0].rules.map(({ alert }) => alert)).toEqual(
    cases.map(([alert]) => alert),
  );
  const tests = cases.flatMap(([alert, series, ...inputs]) =>
    inputs.map((input, firing) => ({
      interval: '1m',
      input_series: [{ series: `${series}job="${job}"}`, values: input }],
      promql_expr_test: [
        {
          expr: `count(ALERTS{alertname="${alert}",alertstate="firing"}) or vector(0)`,
          eval_time: '25m',
          exp_samples: [{ labels: '{}', value: firing }],
        },
      ],
    })),
  );
  writeFileSync(join(cwd, 'rules.yaml'), JSON.stringify(specOf('PrometheusRule')));
  writeFileSync(join(cwd, 'tests.yaml'), JSON.stringify({ rule_files: ['rules.yaml'], tests }));
  expect(await outputOf(startCommand(['promtool', 'check', 'rules', 'rules.yaml'], { cwd }))).toContain(
    '5 rules found',
  );
  expect(await outputOf(startCommand(['promtool', 'test', 'rules', 'tests.yaml'], { cwd }))).toContain(
    'SUCCESS',
  );
});
