import { once } from 'node:events';
import { describe, test } from 'vitest';
import { workflowOf } from '../../harness/belay.fixture.ts';
import { serveFolder } from '../helm/repository.fixture.ts';
import { adapted, example, fieldsOf } from './page.fixture.ts';
import { examplesWorkspace, valuesChart } from './shell.fixture.ts';

describe.concurrent('the example of', () => {
  test("a workflow records a Namespace's UID", async (context) => {
    const { expect } = context;
    const { write, run, get } = await examplesWorkspace(context);
    write({ 'workflow.yaml': example('docs/workflows.md', 'generateName: team-') });
    await run('belay run workflow.yaml');
    const [space, origin] = (await get('-n team-blue namespace/team-blue configmap/origin')).items;
    expect(origin.data).toEqual({ uid: space.metadata.uid });
  });

  test('expressions gives each value', async (context) => {
    const { expect } = context;
    const { write, run, path } = await examplesWorkspace(context);
    const [doubled, ready, zone] = example('docs/expressions.md', 'asInt').trim().split('\n').map(fieldsOf);
    const { url } = await serveFolder(context, path('.'));
    const call = (name: string, value: object) => ({
      name,
      template: 'tell',
      arguments: {
        parameters: [
          { name: 'name', value: name },
          { name: 'value', ...value },
        ],
      },
    });
    const templates = [
      {
        name: 'main',
        inputs: { parameters: [{ name: 'replicas', value: '3' }] },
        steps: [
          [
            { name: 'get-pods', template: 'pods' },
            { name: 'tasks', template: 'tasks' },
          ],
          [call('doubled', doubled), call('ready', ready)],
        ],
      },
      { name: 'pods', http: { url: `${url}/pods.json` } },
      {
        name: 'tasks',
        dag: {
          tasks: [
            { name: 'probe', template: 'idle' },
            { ...call('zone', zone), depends: 'probe' },
          ],
        },
      },
      { name: 'idle', suspend: { duration: '0' } },
      {
        name: 'tell',
        inputs: { parameters: [{ name: 'name' }, { name: 'value' }] },
        suspend: { duration: '0' },
      },
    ];
    write({
      'pods.json': '[{"name": "a", "ready": true}, {"name": "b", "ready": false}]',
      'workflow.yaml': workflowOf(templates),
    });
    const { status } = JSON.parse(await run('belay run workflow.yaml -o json'));
    const told = Object.values(status.nodes)
      .map(Object)
      .filter(({ templateName }) => templateName === 'tell')
      .map(({ displayName, inputs }) => [displayName, inputs.parameters[1].value]);
    expect(Object.fromEntries(told)).toEqual({ doubled: '6', ready: '["a"]', zone: 'none' });
  });

  test('the dashboard prints a link to its page', async (context) => {
    const { expect } = context;
    const { serve } = await examplesWorkspace(context);
    const { child, waitForLog } = serve(example('docs/dashboard.md', 'belay dashboard'));
    const [[printed]] = await Promise.all([once(child.stdout, 'data'), waitForLog(/Serving/)]);
    const [, link = ''] = /^Open (http:\/\/127\.0\.0\.1:\S+)/.exec(printed) ?? [];
    expect(await (await fetch(link)).text()).toMatch(/<title>.*Belay/);
  });

  test('a plan installs its components', async (context) => {
    const { expect } = context;
    const { write, run, path, valuesOf } = await examplesWorkspace(context);
    const { url } = await serveFolder(context, path('served'));
    write({
      'plan.yaml': adapted(example('docs/plans.md', 'kind: UpgradePlan'), {
        'https://charts.example.com': url,
      }),
      'values/kube-apiserver.yaml': 'edition: 2',
      ...valuesChart('charts/kube-apiserver'),
      ...valuesChart('charts/controller-manager'),
      ...valuesChart('admission-webhook', '1.4.2'),
    });
    const output = await run(`
      helm package admission-webhook --destination served; helm repo index served
      ${example('docs/plans.md', 'belay lint')}`);
    expect(output).toMatch(/^3 of 3 done/m);
    expect(await valuesOf('kube-system', 'kube-apiserver')).toEqual({ edition: 2 });
    expect(await valuesOf('platform', 'webhook')).toEqual({ replicas: 2 });
  });
});
