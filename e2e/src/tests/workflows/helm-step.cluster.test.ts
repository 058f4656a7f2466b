import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { workflowOf } from '../../harness/belay.fixture.ts';
import { listenOnLoopback } from '../../harness/loopback.ts';
import { chartWorkspace } from '../plan/workspace.fixture.ts';
import { calledByTag } from './late-template.fixture.ts';

const step = (settings: object, name = 'deploy') => ({
  name,
  plugin: { helm: { name: 'web', chart: './chart', ...settings } },
  outputs: { parameters: ['revision', 'status'].map((output) => ({ name: output, globalName: output })) },
});

async function stepWorkspace(major?: 3 | 4) {
  const workspace = await chartWorkspace(major);
  const args = ['run', '-', '-n', workspace.namespace];
  return {
    ...workspace,
    run: (stdin: string, env = {}) => workspace.belay(args, { stdin, env }),
    startRun: (stdin: string) => workspace.startBelay(args, { stdin }),
    secret: (name: string, stringData: object) =>
      workspace.create('secrets', { metadata: { name }, stringData }),
  };
}

test("values come from files, Secrets, ConfigMaps and tags; Helm's variables send it nowhere else", async () => {
  const { run, secret, write, valuesOf, create } = await stepWorkspace();
  write({ 'base.yaml': '{a: file, b: file, c: file}' });
  await secret('private', { 'values.yaml': '{b: secret, c: secret}', password: 'swordfish' });
  await create('configmaps', { metadata: { name: 'public' }, data: { all: 'd: configmap' } });
  const settings = {
    valuesFiles: ['base.yaml'],
    valuesFrom: [
      { secretKeyRef: { name: 'private', key: 'values.yaml' } },
      { secretKeyRef: { name: 'private', key: 'password' }, targetPath: 'db.password' },
      { configMapKeyRef: { name: 'public', key: 'all' } },
    ],
    values: { c: '{{workflow.parameters.c}}', preset: null },
    wait: '{{workflow.parameters.wait}}',
  };
  const parameters = [
    { name: 'c', value: 'x", y: "z' },
    { name: 'wait', value: true },
  ];
  const workflow = workflowOf([step(settings)], { arguments: { parameters } });
  const elsewhere = {
    HELM_KUBECONTEXT: 'other',
    HELM_KUBEASUSER: 'nobody',
    HELM_KUBETOKEN: 'wrong',
    HELM_NAMESPACE: 'other',
  };
  const first = await run(workflow, elsewhere);
  expect(first.stdout, first.stderr).toBe('revision: 1\nstatus: deployed\n');
  expect(await valuesOf('web')).toEqual({
    a: 'file',
    b: 'secret',
    c: 'x", y: "z',
    d: 'configmap',
    db: { password: 'swordfish' },
  });
  expect(await run(workflow)).toMatchObject({
    stdout: first.stdout,
    stderr: expect.stringContaining('revision 1 is current'),
  });
});

test('a step that cannot work says why, and what it left', async () => {
  const { run, secret, records, namespace } = await stepWorkspace();
  await secret('private', { password: 'swordfish' });
  const from = (name: string, key: string) => ({ valuesFrom: [{ secretKeyRef: { name, key } }] });
  const cases = [
    from('lost', 'a'),
    from('private', 'a'),
    from('private', 'password'),
    { credentialsSecret: 'private' },
    { crds: '{{workflow.namespace}}' },
  ];
  const templates = cases.map((settings, index) => step(settings, `case${index}`));
  const main = { name: 'main', steps: [templates.map(({ name }) => ({ name, template: name }))] };
  const report = {
    name: 'report',
    resource: { action: 'get', flags: ['configmap', '{{workflow.outputs.parameters.status}}'] },
  };
  const { status, stderr } = await run(workflowOf([main, ...templates, report], { onExit: 'report' }));
  expect(stderr).toContain(`case0: Secret ${namespace}/lost: it does not exist`);
  expect(stderr).toContain("it has no key 'a'. It has: password.");
  expect(stderr).toContain("its key 'password' holds no map of values");
  expect(stderr).toContain('it holds no credentials for');
  expect(stderr).toContain('case4: plugin.helm.crds: must be one of: create, apply');
  expect(stderr).toContain('configmaps "absent" not found');
  expect(stderr).not.toContain('swordfish');
  expect(status).toBe(1);
  expect(await records()).toEqual([]);
});

test('a missing helm is found before any step runs', async () => {
  const { run, folder, api } = await stepWorkspace();
  const manifest = '{apiVersion: v1, kind: ConfigMap, metadata: {name: early}}';
  const main = {
    name: 'main',
    steps: [[{ name: 'a', template: 'early' }], [{ name: 'b', template: 'deploy' }]],
  };
  const result = await run(
    workflowOf([main, { name: 'early', resource: { action: 'create', manifest } }, step({})]),
    { PATH: folder },
  );
  expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining('there is no helm on PATH') });
  await expect(api('configmaps/early')).rejects.toThrow('not found');
});

test('stopping the run stops Helm, and leaves no pending revision', async () => {
  const { startRun, records, api } = await stepWorkspace(3);
  const running = startRun(workflowOf([step({ values: { workload: true }, helmArgs: ['--wait'] })]));
  await running.waitForLog(/installing revision 1/);
  await expect.poll(() => api('pods/web'), { timeout: 60_000, interval: 100 }).toBeDefined();
  running.signal('SIGINT');
  expect((await running.ended).status).toBe(1);
  expect(await records()).toEqual(['web.v1 failed']);
});

test('a Secret opens a chart repository, and a pull Secret a registry', async () => {
  const { run, secret, helm, folder, records } = await stepWorkspace();
  await helm('package', './chart');
  const archive = readFileSync(join(folder, 'app-1.0.0.tgz'));
  const config = Buffer.from('{"apiVersion":"v2","name":"app","version":"1.0.0"}');
  const digest = (bytes: Buffer) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
  const blob = (type: string, bytes: Buffer) => ({
    mediaType: `application/vnd.cncf.helm.${type}`,
    digest: digest(bytes),
    size: bytes.length,
  });
  const mediaType = 'application/vnd.oci.image.manifest.v1+json';
  const manifest = Buffer.from(
    JSON.stringify({
      schemaVersion: 2,
      mediaType,
      config: blob('config.v1+json', config),
      layers: [blob('chart.content.v1.tar+gzip', archive)],
    }),
  );
  const files = new Map([
    [
      'index.yaml',
      Buffer.from(
        '{apiVersion: v1, entries: {app: [{apiVersion: v2, name: app, version: 1.0.0, urls: [app.tgz]}]}}',
      ),
    ],
    ['app.tgz', archive],
    ['1.0.0', manifest],
    ...[manifest, config, archive].map((bytes) => [digest(bytes), bytes] as const),
  ]);
  const auth = btoa('ada:sword:fish');
  const server = createServer(({ url = '', headers }, reply) => {
    const body = files.get(url.split('/').at(-1) ?? '');
    if (headers.authorization !== `Basic ${auth}`)
      reply.writeHead(401, { 'www-authenticate': 'Basic realm="charts"' }).end();
    else if (body === undefined) reply.writeHead(404).end();
    else
      reply
        .writeHead(200, {
          'content-type': mediaType,
          'content-length': body.length,
          'docker-content-digest': digest(body),
        })
        .end(body);
  });
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${await listenOnLoopback(server)}`;

  await secret('basic', { username: 'ada', password: 'sword:fish' });
  await secret('pull', {
    '.dockerconfigjson': JSON.stringify({
      auths: { 'other.invalid': { auth: btoa('a:b') }, [`https://${host}/v1/`]: { auth } },
    }),
  });
  const templates = [
    step({ name: 'one', chart: 'app', repo: `http://${host}`, credentialsSecret: 'basic' }, 'one'),
    step(
      {
        name: 'two',
        chart: `oci://${host}/app`,
        version: '1.0.0',
        helmArgs: ['--plain-http'],
        credentialsSecret: 'pull',
      },
      'two',
    ),
  ];
  const { stderr } = await run(
    workflowOf([
      { name: 'main', steps: [templates.map(({ name }) => ({ name, template: name }))] },
      ...templates,
    ]),
  );
  expect(await records(), stderr).toEqual(['one.v1 deployed', 'two.v1 deployed']);
});

test('a step that is reached only through a reference with a tag gets Helm too', async () => {
  const { run, records, folder } = await stepWorkspace();
  const files = calledByTag(step({}));
  expect(await run(files, { PATH: folder })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('there is no helm on PATH'),
  });
  const { stdout, stderr } = await run(files);
  expect(stdout, stderr).toBe('revision: 1\nstatus: deployed\n');
  expect(await records()).toEqual(['web.v1 deployed']);
});
