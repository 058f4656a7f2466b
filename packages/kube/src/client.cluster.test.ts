import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { inspect, promisify } from 'node:util';
import { textAt, type Json } from '@belay/core';
import { build } from 'esbuild';
import { expect, inject, test } from 'vitest';
import { cluster, definitionOf, setValue, unique, untilValue } from './cluster.fixture.ts';
import type { PatchType } from './index.ts';
import { clientOf, errorOf, folderWith, processWarnings } from './stand-in.fixture.ts';

const definitions = ['apiextensions.k8s.io/v1', 'CustomResourceDefinition'] as const;
const rbac = 'rbac.authorization.k8s.io/v1';
const poll = { timeout: 60_000, interval: 20 };

test('an object comes back unharmed from create, get, list, replace, patch and watch', async () => {
  const { client, put } = await cluster();
  const group = `${unique()}.example`;
  await put(...definitions, `mice.${group}`, definitionOf(group));
  const spec = {
    integers: [9007199254740993n, 2n ** 63n - 1n, -(2n ** 63n), 0.1],
    from: { default: 'yes', when: '2020-01-01T00:00:00Z', digits: '9007199254740993', text: 'é😀\u2028<\n"' },
  };
  const { target, object } = await put(`${group}/v1`, 'Mouse', 'a', { spec });
  const replaced = await client.replace(target, { ...object, more: 1 });
  const states = client.follow(target, { from: replaced });
  const watched = states.next();
  const patched = await client.patch(target, 'merge', { more: 2n ** 62n + 1n });
  const copies = [
    (await watched).value,
    patched,
    await client.get(target),
    (await client.list(target)).items[0],
  ];
  expect(copies.map((copy) => [copy?.spec, copy?.more])).toEqual(Array(4).fill([spec, 2n ** 62n + 1n]));
});

test('names keep their case and their odd characters', async () => {
  const { client, put } = await cluster();
  const names = ['Mixed', 'mixed', 'system:a b', 'a?watch=1', 'a#b', 'a+b&c;d', 'é😀', '...', 'a\\b'];
  const made = await Promise.all(names.map((name) => put(rbac, 'Role', name)));
  for (const { target, object } of made) {
    expect(await client.get(target)).toEqual(object);
    expect(await client.delete(target)).toBeDefined();
    expect([await client.find(target), await client.delete(target)]).toEqual([undefined, undefined]);
  }
});

test('a list is read in pages, and its items say what they are', async () => {
  const { client, put, maps } = await cluster();
  for (const name of 'abcde') await put('v1', 'ConfigMap', name, { metadata: { name, labels: { a: 'b' } } });
  const { items } = await client.list(maps, { pageSize: 2, labelSelector: 'a in (b, c)' });
  expect(items).toMatchObject(
    'abcde'.split('').map((name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } })),
  );
});

test('an object that is too large is refused, not sent again and again', async () => {
  const { put } = await cluster();
  const error = await errorOf(put('v1', 'ConfigMap', 'a', { data: { a: 'x'.repeat(8_000_000) } }));
  expect(error).toMatchObject({ status: 413, remedy: 'Make the object smaller.' });
});

test('an object whose version was retired is not called missing, and one whose kind is gone is', async () => {
  const { client, put } = await cluster();
  const group = `${unique()}.example`;
  const definition = await put(...definitions, `mice.${group}`, definitionOf(group, { v1: true, v2: true }));
  const { target } = await put(`${group}/v2`, 'Mouse', 'a');
  const preferred = () => client.discovery.resolveType(`mice.${group}`, { retryMissesFor: 0 });
  const served = () => (
    client.discovery.invalidate(),
    preferred().then(
      ({ version }) => version,
      () => 'none',
    )
  );

  await client.patch(definition.target, 'merge', definitionOf(group, { v1: true, v2: false }));
  await expect.poll(served, poll).toBe('v1');
  expect((await errorOf(client.find(target))).remedy).toBe(`The cluster serves Mouse in ${group}/v1.`);
  expect((await errorOf(client.delete(target))).code).toBe('UnknownKind');

  await client.delete(definition.target);
  await expect.poll(served, poll).toBe('none');
  expect(await client.find(target)).toBeUndefined();
});

test("no refusal quotes a Secret's values", async () => {
  const { client, put, namespace } = await cluster();
  const value = 'hunter2-hunter2';
  const encoded = Buffer.from(value).toString('base64');
  const { target } = await put('v1', 'Secret', 'a', { stringData: { a: value }, immutable: true });
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a' } };
  const bodies = [
    { data: { a: value } },
    { data: { a: encoded, b: 20202020 } },
    { data: [encoded] },
    { stringData: value },
    { stringData: { 'bad key': value } },
    { stringData: { a: { b: value } } },
    { stringData: { a: 20202020 } },
    { stringData: { '.dockerconfigjson': value }, type: 'kubernetes.io/dockerconfigjson' },
    { stringData: { b: value }, unknown: 1 },
  ];
  const query = { fieldValidation: 'Strict', fieldManager: 'test' };
  const patch = (type: PatchType, body: Json) => client.patch(target, type, body, { query });
  const attempts = bodies.flatMap((body) => [
    client.create(target, { ...secret, ...body }, { query }),
    ...(['merge', 'strategic', 'apply'] as const).map((type) => patch(type, { ...secret, ...body })),
  ]);
  attempts.push(
    patch('merge', { type: 1 }),
    patch('json', [{ op: 'test', path: '/data/a', value }]),
    patch('json', [{ op: 'add', path: '/data/b', value }]),
    patch('json', { op: 'add', value }),
  );
  const errors = await Promise.all(attempts.map(errorOf));

  const admission = 'admissionregistration.k8s.io/v1';
  const resourceRules = [
    { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['secrets'] },
  ];
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': namespace } };
  const validations = [
    { expression: 'false', reason: 'Forbidden', messageExpression: "'weak: ' + object.data.a" },
  ];
  await put(admission, 'ValidatingAdmissionPolicy', namespace, {
    spec: { matchConstraints: { resourceRules, namespaceSelector }, validations },
  });
  await put(admission, 'ValidatingAdmissionPolicyBinding', namespace, {
    spec: { policyName: namespace, validationActions: ['Deny'] },
  });
  const denied = () => errorOf(client.create(target, { ...secret, stringData: { a: value } }));
  await expect.poll(async () => (await denied()).message, poll).toContain('weak: (hidden)');

  const leak = new RegExp(`hunter2|20202020|${encoded.slice(0, 8)}`);
  expect(errors.map((error) => inspect(error)).filter((shown) => leak.test(shown))).toEqual([]);
});

test('a follower sees every change in order, then the deletion', async () => {
  const { client, put } = await cluster();
  const { target, object } = await put('v1', 'ConfigMap', 'a');
  for (const value of '123') await setValue(client, target, value);
  await client.delete(target);
  const seen = [];
  for await (const state of client.follow(target, { from: object })) {
    if (state === undefined) break;
    seen.push(textAt(state, 'data', 'value'));
  }
  expect(seen).toEqual(['1', '2', '3']);
});

test('a follower misses nothing that happened before it joined a running watch', async () => {
  const { client, put } = await cluster();
  const [early, late] = [await put('v1', 'ConfigMap', 'early'), await put('v1', 'ConfigMap', 'late')];
  await setValue(client, late.target, 'x');
  await setValue(client, early.target, 'x');
  await untilValue(client.follow(early.target, { from: early.object }), 'x');
  expect(await untilValue(client.follow(late.target, { from: late.object }), 'x')).toBeDefined();
});

test('an object can be awaited before it exists, by name or by label', async () => {
  const { client, put, maps } = await cluster();
  const states = client.follow({ ...maps, name: 'a' }, { from: undefined });
  const matching = client.awaitMatch(maps, { labelSelector: 'wanted' });
  expect((await states.next()).value).toBeUndefined();
  const metadata = { name: 'a', labels: { wanted: '' } };
  const { object } = await put('v1', 'ConfigMap', 'a', { metadata, data: { value: 'x' } });
  expect([await untilValue(states, 'x'), ...(await matching)]).toEqual([object, object]);
});

test('5,000 followers on one signal need no more than one watch, and Node has no complaint', async () => {
  const warnings = processWarnings();
  const { client, put } = await cluster();
  const { target, object } = await put('v1', 'ConfigMap', 'a');
  const sockets = () => process.getActiveResourcesInfo().filter((type) => type === 'TCPSocketWrap').length;
  const before = sockets();
  const { signal } = new AbortController();
  const waits = Array.from({ length: 5000 }, () =>
    untilValue(client.follow(target, { from: object, signal }), 'x'),
  );
  const changed = await setValue(client, target, 'x');
  expect(await Promise.all(waits)).toEqual(Array(5000).fill(changed));
  expect(sockets() - before).toBeLessThanOrEqual(1);
  expect(warnings).toEqual([]);
});

test.each([[['get']], [['get', 'list']], [['get', 'watch']]])(
  'with only the rights %j, changes and deletion are still seen',
  async (verbs) => {
    const { access, client, put, namespace } = await cluster();
    const { target, object } = await put('v1', 'ConfigMap', 'a');
    await put(rbac, 'Role', 'reader', { rules: [{ apiGroups: [''], resources: ['configmaps'], verbs }] });
    await put(rbac, 'RoleBinding', 'reader', {
      roleRef: { kind: 'Role', name: 'reader' },
      subjects: [{ kind: 'User', name: namespace }],
    });
    const reader = clientOf({ ...access, impersonate: { user: namespace } }, { pollInterval: 20 });
    await expect.poll(() => reader.get(target), poll).toBeDefined();

    const states = reader.follow(target, { from: object });
    const [seen, changed] = await Promise.all([untilValue(states, 'x'), setValue(client, target, 'x')]);
    expect(seen).toEqual(changed);
    await client.delete(target);
    expect(await untilValue(states, undefined)).toBeUndefined();
  },
);

test('a follower with no rights is told so', async () => {
  const { access, put } = await cluster();
  const { target, object } = await put('v1', 'ConfigMap', 'a');
  const stranger = clientOf({ ...access, impersonate: { user: 'stranger' } });
  expect(await errorOf(stranger.follow(target, { from: object }).next())).toMatchObject({ status: 403 });
});

test('after close nothing keeps the process alive', async () => {
  const contents = `
    import { KubeClient, loadAccess } from './index.ts';
    const client = new KubeClient(await loadAccess(), { watchSeconds: 3600, linger: 3_600_000 });
    const resource = await client.discovery.resolveType('cm');
    const states = client.follow({ resource, namespace: 'default', name: 'never' }, { from: undefined });
    await states.next();
    const waits = [states.next(), client.awaitMatch({ resource }, { labelSelector: 'never' })];
    await client.list({ resource, namespace: 'default' });
    client.close();
    console.log((await Promise.allSettled(waits)).map(({ reason }) => reason.code).join());`;
  const outfile = join(folderWith({}), 'main.mjs');
  await build({
    stdin: { contents, resolveDir: import.meta.dirname },
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    conditions: ['@belay/source'],
    external: ['./auth-provider.ts', '*-proxy-agent'],
    banner: {
      js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);",
    },
  });
  const env = { KUBECONFIG: inject('kubeconfig') };
  const output = await promisify(execFile)(process.execPath, [outfile], { env, timeout: 60_000 });
  expect(output).toEqual({ stdout: 'Interrupted,Interrupted\n', stderr: '' });
});
