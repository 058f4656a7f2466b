import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { describe, expect, onTestFinished, test } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { scratchFolder, startBelay } from '../../harness/belay.fixture.ts';
import { startController } from '../../harness/controller.ts';
import { nodeOf } from '../../harness/namespace.fixture.ts';
import { gate, pause, resourceStep, sequence } from '../../harness/specs.fixture.ts';
import { instanceLabel } from '../../harness/workflow-cluster.ts';
import { address, call, cluster, controller, document, namespaceWithToken, node } from './server.fixture.ts';

const idle = sequence({ wait: pause });

/** The first result of a stream of JSON lines. */
async function firstIn(response: Response) {
  let text = '';
  for await (const piece of response.body?.pipeThrough(new TextDecoderStream()) ?? [])
    if ((text += piece).includes('\n')) break;
  const { result, error } = JSON.parse(text.split('\n')[0] ?? '');
  expect(error).toBeUndefined();
  return result;
}

describe.concurrent('Kubernetes decides who may do what', () => {
  test('every route answers 401 without a good token, and 403 without rights', async () => {
    const ns = await namespaceWithToken();
    await ns.submit('it', idle);
    await ns.make('WorkflowTemplate', 'it', { spec: idle });
    const nobody = await ns.account();
    const body = {
      workflow: JSON.parse(document('new', { workflowTemplateRef: { name: 'it' } })),
      template: {
        metadata: { name: 'new' },
        spec: {
          templates: [
            {
              name: 'main',
              steps: [[{ name: 'a', templateRef: { name: 'it', template: 'wait', clusterScope: true } }]],
            },
          ],
        },
      },
      cronWorkflow: {
        metadata: { name: 'new' },
        spec: { schedules: ['@daily'], workflowSpec: { workflowTemplateRef: { name: 'it' } } },
      },
      resourceKind: 'WorkflowTemplate',
      resourceName: 'it',
      nodeFieldSelector: 'id=it',
      cmName: 'it',
      key: 'it',
      limit: 1,
    };
    const { paths } = (await call(address, '/openapi.json', {})).json();
    // The routes by uid need an archive, and are tested with one.
    const byName = Object.entries(paths).filter(([path]) => !path.includes('{uid}'));
    const requests = byName.flatMap(([path, methods]) =>
      Object.keys(Object(methods)).map(
        (method) =>
          `${method.toUpperCase()} ${path
            .replace('{namespace}', '{ns}')
            .replace('{direction}', 'outputs')
            .replace(/\{(name|podName|key)\}/g, 'it')}?nodes=it&cmName=it&listOptions.labelSelector=it`,
      ),
    );
    expect(requests.length).toBeGreaterThan(25);
    const answers: Record<string, unknown> = {};
    for (const request of requests) {
      const results = [];
      for (const as of ['', 'not-a-token', nobody])
        results.push(await ns.call(request, { as, body: request.startsWith('P') ? body : undefined }));
      answers[request] = results.map(({ status, json }) => `${status}/${json().code}`).join(' ');
    }
    const isForAnyone = (request: string) => /v1\/(version|info|userinfo|cluster(?!-))/.test(request);
    expect(answers).toEqual(
      Object.fromEntries(
        requests.map((request) => [
          request,
          `401/16 401/16 ${isForAnyone(request) ? '200/undefined' : '403/7'}`,
        ]),
      ),
    );
    expect(await ns.names('Workflow')).toEqual(['it']);
    expect(controller.log()).not.toContain(nobody);
  });

  test("a wait is read with the caller's rights, and shows nothing of a Secret", async () => {
    const ns = await namespaceWithToken();
    await ns.grant('default', ['get', 'list', 'watch'], ['secrets']);
    await ns.make('Secret', 'key', { stringData: { word: 'hunter2' } });
    await ns.submit(
      'it',
      sequence({
        wait: resourceStep(
          'get',
          { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key' } },
          { successCondition: 'data.word == other' },
        ),
      }),
    );
    const { id } = nodeOf(await ns.reaches('it', 'wait'), 'wait');
    const url = `${address}/belay/v1/workflows/${ns.namespace}/it/waits?nodes=${id}`;
    const seenBy = async (token: string) =>
      firstIn(await fetch(url, { headers: { authorization: `Bearer ${token}` } }));
    expect((await seenBy(ns.token)).objects[0].verdict.success).toEqual([
      { text: 'data.word == other', holds: false, seen: 'a hidden value' },
    ]);
    expect(await seenBy(await ns.account(['get'], ['workflows']))).toMatchObject({
      objects: [],
      problem: expect.stringContaining('forbidden'),
    });
  });

  test("another instance's workflows are neither listed nor changed", async () => {
    const ns = await namespaceWithToken();
    await ns.submit('theirs', idle, { labels: { [instanceLabel]: 'other' } });
    expect((await ns.call('/api/v1/workflows/{ns}')).json().items).toEqual([]);
    expect((await ns.call('DELETE /api/v1/workflows/{ns}/theirs')).text).toContain('not managed');
  });
});

test('pages neither miss nor repeat a workflow as others come and go', async () => {
  const ns = await namespaceWithToken();
  const names = Array.from({ length: 12 }, (_, index) => `w${index}`);
  for (const name of names) await ns.submit(name, idle, { labels: { wanted: 'yes' } });
  await ns.submit('unwanted', idle);
  const seen: string[] = [];
  let next = '';
  do {
    const query = `listOptions.limit=5&listOptions.labelSelector=wanted&fields=metadata,items.metadata.name&listOptions.continue=${next}`;
    const { items, metadata } = (await ns.call(`/api/v1/workflows/{ns}?${query}`)).json();
    expect(Object.keys(items[0])).toEqual(['metadata']);
    seen.push(...items.map((item: typeof items) => item.metadata.name));
    await ns.remove('Workflow', String(seen.at(-1)));
    next = metadata.continue;
  } while (next);
  expect(seen.toSorted()).toEqual(names.toSorted());
});

test('a dry run of an update changes no template', async () => {
  const ns = await namespaceWithToken();
  const template = JSON.parse(document('kept', idle, 'WorkflowTemplate'));
  const made = (await ns.call('POST /api/v1/workflow-templates/{ns}', { body: { template } })).json();
  const body = {
    template: { ...made, spec: { ...idle, parallelism: 3 } },
    createOptions: { dryRun: ['All'] },
  };
  const answer = await ns.call('PUT /api/v1/workflow-templates/{ns}/kept', { body });
  expect(answer.json().spec.parallelism).toBe(3);
  expect((await ns.find('WorkflowTemplate', 'kept')).spec.parallelism).toBeUndefined();
});

test('what is wrong with a request is said', async () => {
  const ns = await namespaceWithToken();
  const cases: [string, unknown, number, string][] = [
    ['POST /api/v1/workflows/{ns}', '{', 400, 'not JSON'],
    ['POST /api/v1/workflows/{ns}', {}, 400, 'workflow'],
    ['POST /api/v1/workflows/{ns}', { workflow: { metadata: { namespace: 'other' } } }, 400, 'namespace'],
    ['POST /api/v1/workflows/{ns}', ' '.repeat(4 * 2 ** 20 + 1), 413, 'limit of 4194304 bytes'],
    ['POST /api/v1/workflows/{ns}', ' '.repeat(32 * 2 ** 20), 413, 'limit of 4194304 bytes'],
    ['/api/v1/workflows/{ns}?listOptions.limit=many', undefined, 400, 'whole number'],
    ['/api/v1/workflows/{ns}?listOptions.continue=7', undefined, 400, 'listOptions.continue'],
    ['/api/v1/workflows/{ns}?listOptions.labelSelector=(', undefined, 400, "found '('"],
    ['/api/v1/workflows/{ns}/absent', undefined, 404, 'not found'],
    ['/api/v1/workflows/{ns}/..%2Fsecrets', undefined, 400, '../secrets'],
    ['/belay/v1/releases/{ns}/absent', undefined, 404, 'no such release'],
    ['/api/v1/sensors/{ns}', undefined, 501, '/openapi.json'],
    ['/api/v1/archived-workflows?namespace={ns}', undefined, 501, "'persistence'"],
  ];
  for (const [request, body, status, words] of cases) {
    const answer = await ns.call(request, { body });
    expect([answer.status, answer.json().message], request).toEqual([status, expect.stringContaining(words)]);
  }
});

test('one caller has a limit of streams and of requests, which is not felt by another', async () => {
  const ns = await namespaceWithToken();
  const other = await ns.account(['list'], ['workflows']);
  const closing = new AbortController();
  onTestFinished(() => closing.abort());
  const open = () =>
    fetch(`${address}/api/v1/workflow-events/${ns.namespace}`, {
      headers: { authorization: `Bearer ${ns.token}` },
      signal: closing.signal,
    });
  const streams = await Promise.all(Array.from({ length: 100 }, open));
  expect(streams.filter(({ ok }) => ok)).toHaveLength(100);
  expect(await (await open()).text()).toContain('you have 100 streams open');
  closing.abort();

  await ns.call('/api/v1/workflows/{ns}', { as: other });
  const refused = await until(async () =>
    (await Promise.all(Array.from({ length: 200 }, () => ns.call('/belay/v1/session')))).find(
      ({ status }) => status === 429,
    ),
  );
  expect(refused.text).toContain('more than 1000 requests in 10 seconds');
  expect(refused.headers.get('retry-after')).toMatch(/^\d+$/);
  expect((await ns.call('/api/v1/workflows/{ns}', { as: other })).status).toBe(200);
  expect((await ns.call('/healthz')).status).toBe(200);
});

test('beyond loopback, it takes tokens in plain HTTP only if told to', async () => {
  // Inside the node's own network namespace.
  const host = new URL(JSON.parse(readFileSync(node.kubeconfig, 'utf8')).clusters[0].cluster.server).hostname;
  const statusOf = (url: string) =>
    node
      .start([process.execPath, '-e', 'fetch(process.argv[1]).then((r) => console.log(r.status))', url])
      .ended.then(({ stdout }) => stdout.trim());
  const statuses = [[], ['--insecure']].map(async (flags) => {
    const inside = await startController(
      node.kubeconfig,
      ['--instance-id=unused', `--host=${host}`, ...flags],
      node.start,
    );
    onTestFinished(() => inside.shutDown());
    await until(async () => (await statusOf(`${inside.address}/readyz`)) === '200');
    return Promise.all(['/', '/api/v1/version'].map((path) => statusOf(inside.address + path)));
  });
  expect(await Promise.all(statuses)).toEqual([
    ['403', '403'],
    ['200', '401'],
  ]);
});

test('it serves TLS, and a renewed certificate without a restart', async () => {
  const [cert, key] = ['tls.crt', 'tls.key'].map((name) => join(scratchFolder(), name));
  const issue = (name: string) =>
    execFileSync(
      'openssl',
      `req -x509 -newkey ed25519 -nodes -subj /CN=${name} -out ${cert} -keyout ${key}`.split(' '),
      { stdio: 'pipe' },
    );
  issue('first');
  const secure = await startController(cluster.kubeconfig, [
    '--instance-id=unused',
    `--tls-cert=${cert}`,
    `--tls-key=${key}`,
  ]);
  onTestFinished(() => secure.shutDown());
  const { protocol, port } = new URL(secure.address);
  const served = async () => {
    const socket = connect({ host: '127.0.0.1', port: Number(port), rejectUnauthorized: false });
    await once(socket, 'secureConnect');
    return new X509Certificate(socket.end().getPeerCertificate().raw).subject;
  };
  expect([protocol, await served()]).toEqual(['https:', 'CN=first']);
  issue('second');
  await secure.waitForLog(/serving the renewed/);
  expect(await served()).toBe('CN=second');
});

test('belay dashboard serves only whoever has its secret, and no other site', async () => {
  const ns = await namespaceWithToken();
  await ns.submit('it', sequence({ door: gate('door') }));
  const running = startBelay(['dashboard', '-o', 'json', '-n', ns.namespace], {
    kubeconfig: cluster.kubeconfig,
  });
  const { url, address: own, secret } = JSON.parse(String(await once(running.child.stdout, 'data')));
  const list = `/api/v1/workflows/${ns.namespace}`;
  const statusWith = async (headers: object, path = list) =>
    (
      await once(get(own + path, { headers: { authorization: `Bearer ${secret}`, ...headers } }), 'response')
    )[0].resume().statusCode;
  expect((await call(own, list, { token: secret })).json().items).toHaveLength(1);
  expect((await call(own, list, { token: ns.token })).status).toBe(401);
  expect(await statusWith({ origin: own })).toBe(200);
  expect(await statusWith({ origin: 'http://example.com' })).toBe(403);
  expect(await statusWith({ host: `example.com:${new URL(own).port}` }, '/')).toBe(403);

  const redeem = (code?: string) => call(own, 'POST /belay/v1/session', { body: { code } });
  expect((await redeem('wrong')).status).toBe(401);
  expect((await redeem(url.split('=')[1])).json()).toEqual({ token: secret });
  expect((await redeem(url.split('=')[1])).status).toBe(401);
  running.signal('SIGINT');
  expect((await running.ended).status).toBe(0);
});

test('requests and streams outlast an outage, but for a stream that asks to end', async () => {
  const ns = await namespaceWithToken();
  const open = (query: string) =>
    fetch(`${address}/api/v1/workflow-events/${ns.namespace}${query}`, {
      headers: { authorization: `Bearer ${ns.token}` },
    });
  const [lasting, ending] = await Promise.all([open(''), open('?endOnOutage=true')]);
  // So that the server comes back at a later version than the streams have seen.
  await ns.make('ConfigMap', 'later');
  await node.killApiServer();
  const listing = ns.call('/api/v1/workflows/{ns}');
  expect(JSON.parse(await ending.text()).error.http_code).toBe(503);
  await node.startApiServer();
  await ns.submit('after', idle);
  expect((await firstIn(lasting)).object.metadata.name).toBe('after');
  expect([200, 504]).toContain((await listing).status);
});
