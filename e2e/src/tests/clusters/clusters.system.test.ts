import { join } from 'node:path';
import type { NodeStatus } from '@belay/workflow';
import { describe, expect, test } from 'vitest';
import { configMap, uniqueName, workflowOf } from '../../harness/belay.fixture.ts';
import { outputOf } from '../../harness/command.ts';
import { signalProgram } from '../../harness/process-tree.ts';
import { codeIn } from '../docs/page.fixture.ts';
import {
  chart,
  controller,
  get,
  has,
  launchController,
  node,
  post,
  shell,
  west,
  westNamespace,
} from './clusters.fixture.ts';

const configMaps = (namespace = 'default') => `/api/v1/namespaces/${namespace}/configmaps`;
const sentTo = (cluster: string) => ({ 'belay/cluster': cluster });

test.concurrent('the commands of the guide work', async () => {
  const output = await outputOf(shell(codeIn('docs/guides/work-across-clusters.md', 'sh')));
  expect(output).toMatch(/order .* in cluster east\n.*space .* in cluster west\n.*record +\w+\n/);
  const stored = await get('own', '/apis/argoproj.io/v1alpha1/namespaces/default/workflows/regions');
  for (const name of [/^order: (.*)/m.exec(output)?.[1], stored.status.outputs.parameters[0].value]) {
    const { uid } = (await get('west', `/api/v1/namespaces/${name}`)).metadata;
    expect((await get('own', `${configMaps()}/${name}`)).data).toEqual({ namespaceUID: uid });
    expect(await has('east', `${configMaps()}/${name}`)).toBe(true);
    expect(await has('own', `/api/v1/namespaces/${name}`)).toBe(false);
  }
});

/** A namespace of the workflow's own cluster, with `east` in Belay's layout and `west` in Cluster API's. */
async function namespaceWithSecrets() {
  const namespace = uniqueName('team');
  await outputOf(
    shell(`
      kubectl create namespace ${namespace}
      secret() { kubectl config view --minify --flatten --context $1 | kubectl -n ${namespace} create secret generic $2 --from-file=$3=/dev/stdin; }
      secret east east kubeconfig
      secret west west-kubeconfig value
      kubectl -n ${namespace} create rolebinding steps --clusterrole=cluster-admin --serviceaccount=${namespace}:default
      kubectl -n ${namespace} wait serviceaccount/default --for=create --timeout=5m`),
  );
  return namespace;
}

/** Creates a ConfigMap in east, and waits in west until the one of that name holds the first one's UID. */
const handover = (name: string) => [
  {
    name: 'main',
    steps: [
      [{ name: 'make', template: 'make' }],
      [
        {
          name: 'west',
          template: 'west',
          arguments: { parameters: [{ name: 'uid', value: '{{steps.make.outputs.parameters.uid}}' }] },
        },
      ],
    ],
  },
  {
    name: 'make',
    annotations: { ...sentTo('east'), 'belay/on-stop': 'delete' },
    resource: { action: 'create', setOwnerReference: true, manifest: configMap({ name }) },
    outputs: { parameters: [{ name: 'uid', valueFrom: { jsonPath: '{.metadata.uid}' } }] },
  },
  {
    name: 'west',
    annotations: sentTo('{{workflow.parameters.second}}'),
    inputs: { parameters: [{ name: 'uid' }] },
    steps: [
      [
        {
          name: 'wait',
          inline: {
            resource: {
              action: 'get',
              manifest: configMap({ name }),
              successCondition: 'data.uid == {{inputs.parameters.uid}}',
            },
            outputs: { parameters: [{ name: 'word', valueFrom: { jsonPath: '{.data.word}' } }] },
          },
        },
      ],
      [
        {
          name: 'helm',
          inline: {
            plugin: {
              helm: {
                name: `${name}-release`,
                chart,
                values: { edition: '{{steps.wait.outputs.parameters.word}}' },
                valuesFrom: [{ configMapKeyRef: { name, key: 'word' }, targetPath: 'ca' }],
              },
            },
          },
        },
      ],
    ],
  },
];

/** Starts the workflow, with a ConfigMap of the awaited name in west and another in its own namespace. */
async function begin(command: (namespace: string) => string, second = 'west') {
  const [namespace, name] = [await namespaceWithSecrets(), uniqueName('handover')];
  await post('own', configMaps(namespace), { metadata: { name }, data: { word: 'from own' } });
  await post('west', configMaps(westNamespace), {
    metadata: { name },
    data: { uid: 'none', word: 'from west' },
  });
  const spec = { arguments: { parameters: [{ name: 'second', value: second }] } };
  const workflow = workflowOf(handover(name), spec);
  return { namespace, name, workflow, running: shell(command(namespace), workflow) };
}
const waiting = /west\/wait: in cluster west: .*data\.uid/;

const submit = (namespace: string) => `exec belay submit - -n ${namespace} --name it --watch`;

describe.concurrent.for([
  ['belay run', (namespace: string) => `exec belay run - -n ${namespace}`],
  ['the controller', submit],
] as const)('under %s', ([runner, command]) => {
  test('a workflow makes an object in one cluster, waits in another, and passes values on to Helm there', async () => {
    const { namespace, name, running } = await begin(command);
    await running.waitForLog(waiting);
    if (runner === 'the controller') await expectNoLocalObjectShown(namespace);
    const { uid, ownerReferences } = (await get('east', `${configMaps()}/${name}`)).metadata;
    expect(ownerReferences).toBeUndefined();
    await outputOf(shell(`kubectl --context west patch configmap ${name} -p '{"data": {"uid": "${uid}"}}'`));
    const { status, stderr } = await running.ended;
    expect(status, stderr).toBe(0);
    expect(stderr).toMatch(/make: Succeeded after \S+ in cluster east/);
    expect(stderr).toMatch(/west\/helm: Succeeded after \S+ in cluster west: installed as revision 1/);
    const { data } = await get('west', `${configMaps(westNamespace)}/${name}-release`);
    expect(data).toEqual({ edition: 'from west', 'ca.crt': 'from own' });
    expect(await has('own', `${configMaps(namespace)}/${name}-release`)).toBe(false);
  });

  test('a stop deletes what was made in the other cluster, and not its namesake', async () => {
    const { namespace, name, running } = await begin(command);
    await running.waitForLog(waiting);
    expect(await has('east', `${configMaps()}/${name}`)).toBe(true);
    if (runner === 'the controller') await outputOf(shell(`belay stop it -n ${namespace}`));
    else signalProgram(running, 'SIGINT');
    const { status, stderr } = await running.ended;
    expect(status, stderr).toBe(1);
    expect(await has('east', `${configMaps()}/${name}`), stderr).toBe(false);
    expect(await has('own', `${configMaps(namespace)}/${name}`)).toBe(true);
  });

  test('an unknown cluster is an error', async () => {
    const { status, stderr } = await (await begin(command, 'north')).running.ended;
    expect(status, stderr).toBe(1);
    expect(stderr).toMatch(
      /west\/wait: Error after \S+ in cluster north: (the kubeconfig has no context|there is no kubeconfig)/,
    );
  });
});

/** The API follows a waiting step's objects for the dashboard, and can read the namesake in the workflow's namespace. */
async function expectNoLocalObjectShown(namespace: string) {
  const { status } = await get('own', `/apis/argoproj.io/v1alpha1/namespaces/${namespace}/workflows/it`);
  const nodes: NodeStatus[] = Object.values(status.nodes);
  const id = nodes.find(({ displayName }) => displayName === 'wait')?.id;
  const url = `${controller.address}/belay/v1/workflows/${namespace}/it/waits?nodes=${id}`;
  const read = `fetch(process.argv[1], { headers: { authorization: process.argv[2] } }).then((reply) => reply.text()).then(console.log)`;
  const token = await node.kubectl(['create', 'token', 'default', '-n', namespace]);
  const events = await node.run([process.execPath, '-e', read, url, `Bearer ${token}`]);
  expect(events).toContain('"objects":[],"total":0,"problem":"it waits in the cluster west"');
}

test.concurrent('belay run refuses a context that is written out and unknown, before any step', async () => {
  const name = uniqueName('early');
  const resource = { action: 'create', manifest: configMap({ name }) };
  const steps = [[{ name: 'a', inline: { resource } }], [{ name: 'b', template: 'there' }]];
  const workflow = workflowOf([
    { name: 'main', steps },
    { name: 'there', annotations: sentTo('wets'), resource },
  ]);
  const { status, stderr } = await shell('belay run -', workflow).ended;
  expect(status, stderr).toBe(2);
  expect(stderr).toContain("belay/cluster of template 'there': the kubeconfig has no context 'wets'");
  expect(await has('own', `${configMaps()}/${name}`)).toBe(false);
});

// Last and alone, since the other tests need what it kills.
test('a wait outlasts a killed API server in the other cluster and a killed controller, and nothing is done twice', async () => {
  const withState = (namespace: string) =>
    `exec belay run - -n ${namespace} --state ${join(node.folder, 'state')}`;
  const runs = await Promise.all([begin(withState), begin(submit)]);
  const [local, submitted] = runs;
  await Promise.all(runs.map(({ running }) => running.waitForLog(waiting)));
  const made = () => Promise.all(runs.map(({ name }) => get('east', `${configMaps()}/${name}`)));
  const before = await made();

  await Promise.all([west.killApiServer(), controller.stop()]);
  await local.running.waitForLog(/in cluster west: .*cannot reach the API server/);
  await west.startApiServer();
  for (const { metadata } of before)
    await outputOf(
      shell(
        `kubectl --context west patch configmap ${metadata.name} -p '{"data": {"uid": "${metadata.uid}"}}'`,
      ),
    );
  await using _restarted = await launchController();

  for (const { name, running } of runs) {
    const { status, stderr } = await running.ended;
    expect(status, stderr).toBe(0);
    const records = `/api/v1/namespaces/${westNamespace}/secrets?labelSelector=name%3D${name}-release`;
    expect((await get('west', records)).items).toMatchObject([
      { metadata: { labels: { status: 'deployed' } } },
    ]);
  }
  expect(await made()).toEqual(before);
  const { items } = await get(
    'own',
    `/api/v1/namespaces/${submitted.namespace}/events?fieldSelector=reason%3DScheduled`,
  );
  expect(items, 'one pod for each step').toHaveLength(3);

  // The name of west comes from a parameter, so only the state file knows that the run has used it.
  const rerun = shell(
    `kubectl config view --raw > moved; export KUBECONFIG=$PWD/moved
    kubectl config set-context west --cluster east
    ${withState(local.namespace)}`,
    local.workflow,
  );
  const { status, stderr } = await rerun.ended;
  expect(status, stderr).toBe(2);
  expect(stderr).toContain(`the context west led to the namespace ${westNamespace} on`);
});
