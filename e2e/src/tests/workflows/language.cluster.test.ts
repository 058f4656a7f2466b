// The parts of `belay run` that need I/O: templates, ConfigMaps, HTTP, claims and its state file.
import { once } from 'node:events';
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, inject, onTestFinished, test } from 'vitest';
import {
  belay,
  configMap,
  fileWith,
  scratchFolder,
  startBelay,
  uniqueName,
  workflowOf,
} from '../../harness/belay.fixture.ts';
import { kubectlFor } from '../../harness/kubectl.fixture.ts';
import { installCrds } from '../../harness/workflow-cluster.ts';

const kubeconfig = inject('kubeconfig');
const kubectl = kubectlFor(kubeconfig);
const run = (stdin: string, ...args: string[]) =>
  belay(['run', '-', '-o', 'json', ...args], { kubeconfig, stdin });
const nodesOf = ({ status }) =>
  Object.fromEntries(
    Object.values(status.nodes)
      .map(Object)
      .map((node) => [node.displayName, node]),
  );
const giving = (name: string, value: string) => ({
  name,
  suspend: { duration: 0 },
  outputs: { parameters: [{ name, globalName: name, value }] },
});
const library = (kind: string, name: string, templates: object[]) =>
  JSON.stringify({ apiVersion: 'argoproj.io/v1alpha1', kind, metadata: { name }, spec: { templates } });

test('templates and parameters come from the given files first, and then from the cluster', async () => {
  const name = uniqueName('lib');
  await installCrds(kubectl);
  const labels = { 'workflows.argoproj.io/configmap-type': 'Parameter' };
  for (const object of [
    library('WorkflowTemplate', name, [giving('near', 'from the cluster')]),
    library('ClusterWorkflowTemplate', name, [giving('far', '{{workflow.parameters.word}}')]),
    configMap({ name, labels }, { word: 'hello' }),
    configMap({ name: `${name}-private` }, { word: 'secret' }),
  ])
    await kubectl('create -f -', object);
  const steps = [
    { name: 'a', templateRef: { name, template: 'near' } },
    { name: 'b', templateRef: { name: '{{item}}', template: 'far', clusterScope: true }, withItems: [name] },
  ];
  const workflow = (source: string) =>
    workflowOf([{ name: 'main', steps: [steps] }], {
      arguments: {
        parameters: [{ name: 'word', valueFrom: { configMapKeyRef: { name: source, key: 'word' } } }],
      },
    });

  const { status } = (
    await run(workflow(name), fileWith(library('WorkflowTemplate', name, [giving('near', 'from a file')])))
  ).json();
  expect(status.outputs.parameters.map(({ value }) => value)).toEqual(['from a file', 'hello']);
  expect((await run(workflow(`${name}-private`))).json().status).toMatchObject({
    phase: 'Error',
    message: expect.stringContaining('configmap-type'),
  });
});

test('http steps and manifests from a URL', async () => {
  const name = uniqueName('http');
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      if (request.url === '/moved') return response.writeHead(302, { location: '/manifest' }).end();
      if (request.url === '/manifest')
        return response.end(configMap({ name }, { by: request.headers.authorization }));
      if (request.url?.startsWith('/slow')) return undefined;
      const token = request.headers['x-token'] === 'hunter22';
      return response
        .writeHead(request.url === '/echo' ? 200 : 404, { 'x-kind': 'echo' })
        .end(JSON.stringify([request.method, token, body]));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const base = `http://127.0.0.1:${Object(server.address()).port}`;
  await kubectl(`create secret generic ${name} --from-literal=token=hunter22`);
  const secret = { name, key: 'token' };
  const bodies = {
    post: {
      http: {
        url: `${base}/echo`,
        method: 'POST',
        body: 'é',
        headers: [{ name: 'X-Token', valueFrom: { secretKeyRef: secret } }],
      },
    },
    missing: { http: { url: `${base}/absent` } },
    expected: {
      http: {
        url: `${base}/absent`,
        successCondition: 'response.statusCode == 404 && response.headers["X-Kind"][0] == "echo"',
      },
    },
    slow: { http: { url: `${base}/slow?key=hunter22`, timeoutSeconds: 1 } },
    apply: {
      inputs: {
        artifacts: [
          { name: 'm', http: { url: `${base}/moved`, auth: { basicAuth: { passwordSecret: secret } } } },
        ],
      },
      resource: { action: 'create', manifestFrom: { artifact: { name: 'm' } } },
    },
  };
  const { json, stderr } = await run(
    workflowOf([
      { name: 'main', steps: [Object.entries(bodies).map(([step, inline]) => ({ name: step, inline }))] },
    ]),
  );
  expect(nodesOf(json())).toMatchObject({
    post: { type: 'HTTP', phase: 'Succeeded', outputs: { result: '["POST",true,"é"]' } },
    missing: { phase: 'Failed', message: 'received non-2xx response code: 404' },
    expected: { phase: 'Succeeded' },
    slow: { phase: 'Error', message: expect.stringContaining('/slow: no answer within 1s') },
  });
  expect(stderr).not.toContain('hunter22');
  expect(await kubectl(`get configmap ${name} -o jsonpath={.data.by}`)).toBe(`Basic ${btoa(':hunter22')}`);
});

test('claims and a disruption budget last as long as the run', async () => {
  const claim = {
    metadata: { name: 'work' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
  };
  const finding = (what: string) => ({
    name: what.slice(0, 3),
    inline: { resource: { action: 'get', flags: [what] } },
  });
  const steps = [[finding('pvc/{{workflow.name}}-work'), finding('pdb/{{workflow.name}}')]];
  const { metadata, status } = (
    await run(
      workflowOf([{ name: 'main', steps }], {
        volumeClaimTemplates: [claim],
        podDisruptionBudget: { minAvailable: 1 },
      }),
    )
  ).json();
  expect([
    status.phase,
    await kubectl(`get pvc,pdb -o name -l workflows.argoproj.io/workflow=${metadata.name}`),
  ]).toEqual(['Succeeded', '']);
});

test('with --state, the same command continues after a crash, and repeats nothing', async () => {
  const name = uniqueName('state');
  const making = (data: object, more = {}) => ({
    resource: {
      action: 'create',
      manifest: configMap({ generateName: `${name}-`, labels: { name } }, data),
      ...more,
    },
  });
  const steps = [
    [{ name: 'a', inline: making({ n: '{{item}}' }), withSequence: { count: 2 } }],
    [{ name: 'b', inline: making({}, { successCondition: 'data.open == yes' }) }],
  ];
  const file = fileWith(workflowOf([{ name: 'main', steps }]));
  const state = join(dirname(file), 'state.json');
  const args = ['run', file, '--state', state];

  const first = startBelay(args, { kubeconfig });
  await first.waitForLog(/waiting for data.open/);
  expect(await belay(args, { kubeconfig })).toMatchObject({ status: 3 });
  first.signal('SIGKILL');
  await first.ended;
  expect(await belay([...args, '-p', 'other=1'], { kubeconfig })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('another workflow'),
  });
  const made = (await kubectl(`get configmaps -o name -l name=${name}`)).trim().split('\n');
  await kubectl(['patch', ...made, '--patch={"data":{"open":"yes"}}']);

  expect(await belay(args, { kubeconfig })).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/^Continuing/),
  });
  expect(await belay(args, { kubeconfig })).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/^Nothing is left/),
  });
  expect([made.length, (await kubectl(`get configmaps -o name -l name=${name}`)).trim().split('\n')]).toEqual(
    [3, made],
  );
  expect(statSync(state).mode & 0o777).toBe(0o600);
});

test('lint goes through a folder, follows references between its files, and passes over what is not ours', async () => {
  const folder = scratchFolder();
  mkdirSync(join(folder, 'deep'));
  const calling = (template: string) =>
    workflowOf([{ name: 'main', steps: [[{ name: 'a', templateRef: { name: 'lib', template } }]] }]);
  const files = {
    'deep/lib.yml': library('WorkflowTemplate', 'lib', [
      giving('one', '{{=sprig.nope()}}'),
      giving('two', '2'),
    ]),
    'good.json': calling('two'),
    'wrong.yaml': calling('three'),
    'values.yaml': 'image: {{ not yaml',
  };
  for (const [path, content] of Object.entries(files)) writeFileSync(join(folder, path), content);
  const { status, json } = await belay(['lint', '.', '-o', 'json'], { cwd: folder });
  expect([status, ...json().problems.map(({ file, severity }) => `${file} ${severity}`)]).toEqual([
    1,
    'deep/lib.yml error',
    'wrong.yaml error',
  ]);
});
