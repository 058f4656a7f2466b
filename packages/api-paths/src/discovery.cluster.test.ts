import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { textAt, type JsonObject } from '@belay/core';
import { ApiError, KubeClient, loadAccess } from '@belay/kube';
import { startSandbox } from '@belay/sandbox';
import { afterAll, describe, expect, inject, test } from 'vitest';
import { Discovery, pathOf } from './index.ts';

// A server of its own, because an unavailable API group holds up the deletion of every namespace.
const sandbox = await startSandbox();
const client = new KubeClient(await loadAccess({ kubeconfig: sandbox.kubeconfig }));
afterAll(() => {
  client.close();
  return sandbox.stop();
});

const now = { retryMissesFor: 0 };
const flags = [
  'api-resources',
  '--kubeconfig',
  sandbox.kubeconfig,
  '--cache-dir',
  `${sandbox.kubeconfig}.cache`,
];
const { stdout } = await promisify(execFile)(inject('kubectl'), [...flags, '--no-headers']);
const listed = stdout
  .trim()
  .split('\n')
  .map((line) => {
    const [plural = '', ...cells] = line.split(/ +/);
    const [apiVersion = '', namespaced, kind = ''] = cells.slice(-3);
    const shortNames = cells.slice(0, -3).flatMap((cell) => cell.split(','));
    return { plural, shortNames, apiVersion, namespaced: namespaced === 'true', kind };
  });

async function create(apiVersion: string, kind: string, name: string, spec: JsonObject) {
  const resource = await client.discovery.resolveKind(apiVersion, kind);
  await client.create({ resource }, { apiVersion, kind, metadata: { name }, spec });
}

await create('apiregistration.k8s.io/v1', 'APIService', 'v1.down.example', {
  group: 'down.example',
  version: 'v1',
  service: { namespace: 'default', name: 'missing' },
  insecureSkipTLSVerify: true,
  groupPriorityMinimum: 1,
  versionPriority: 1,
});

describe.each(['aggregated', 'legacy'])('%s discovery', (form) => {
  function discover() {
    const asked: string[] = [];
    const discovery = new Discovery(async (path, accept) => {
      asked.push(path);
      try {
        const request = { path, accept: form === 'legacy' ? undefined : accept, once: true };
        return { status: 200, body: await client.request(request) };
      } catch (error) {
        if (error instanceof ApiError) return { status: error.status, body: null };
        throw error;
      }
    });
    return { discovery, asked };
  }

  test('every resource that kubectl lists resolves by each of its names, to a path that works', async () => {
    const { discovery } = discover();
    expect(listed.length).toBeGreaterThan(50);
    for (const entry of listed) {
      const resource = await discovery.resolveKind(entry.apiVersion, entry.kind);
      expect(resource).toMatchObject(entry);
      const { group, version, plural, singular, kind, shortNames, verbs } = resource;
      const names = [plural, singular, kind, ...shortNames];
      // Only events are in two groups, and the core group comes first.
      const spellings = [
        ...(group === 'events.k8s.io' ? [] : names),
        ...names.flatMap((name) => [`${name}.${version}.${group}`, ...(group ? [`${name}.${group}`] : [])]),
      ];
      for (const type of spellings) expect(await discovery.resolveType(type), type).toMatchObject(entry);

      const path = pathOf(resource, { namespace: 'default' });
      const answer = await client.request({ path }).then(
        (list) => textAt(list, 'kind'),
        (error) => error.status,
      );
      expect(answer, path).toBe(verbs.includes('list') ? `${kind}List` : 405);
    }
  });

  test('subresources are known, and are not kinds', async () => {
    const { discovery } = discover();
    const namespaces = await discovery.resolveType('ns');
    const path = pathOf(namespaces, { name: 'default', subresource: 'status' });
    expect(await client.request({ path })).toMatchObject({ status: { phase: 'Active' } });
    expect((await discovery.resolveType('deploy')).subresources).toEqual(['scale', 'status']);
    await expect(discovery.resolveKind('apps/v1', 'Scale', now)).rejects.toMatchObject({
      code: 'UnknownKind',
    });
  });

  test('look-ups at once share their requests, and later ones need none', async () => {
    const [kinds, types] = [discover(), discover()];
    for (let round = 0; round < 2; round++) {
      await Promise.all(
        Array.from({ length: 50 }, () => kinds.discovery.resolveKind('apps/v1', 'Deployment')),
      );
      await Promise.all(Array.from({ length: 50 }, () => types.discovery.resolveType('deploy')));
    }
    expect(kinds.asked).toEqual(['/apis/apps/v1']);
    expect(types.asked).toEqual(form === 'legacy' ? [...new Set(types.asked)] : ['/api', '/apis']);
  });

  test('a kind defined a moment ago is found, whatever its plural', async () => {
    const { discovery } = discover();
    await discovery.resolveTypes('all');
    const group = `${form}.example`;
    const lookups = Promise.all([
      discovery.resolveKind(`${group}/v1`, 'Goose'),
      discovery.resolveType(`goose.${group}`),
    ]);
    await create('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `flock.${group}`, {
      group,
      scope: 'Cluster',
      names: { kind: 'Goose', plural: 'flock', categories: ['all'] },
      versions: [
        { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } },
      ],
    });
    const [byKind, byType] = await lookups;
    expect(pathOf(byKind, { namespace: 'default', name: 'a' })).toBe(`/apis/${group}/v1/flock/a`);
    expect(pathOf(byType)).toBe(pathOf(byKind));
    const members = (await discovery.resolveTypes('all,secrets,po')).map(
      (one) => `${one.plural}.${one.group}`,
    );
    expect(members).toEqual(expect.arrayContaining([`flock.${group}`, 'deployments.apps', 'secrets.']));
    expect(members).toEqual([...new Set(members)]);
  });

  test('an unavailable group harms only those who need it', async () => {
    const down = { code: 'GroupUnavailable', remedy: expect.stringContaining('apiservice v1.down.example') };
    const { discovery } = discover();
    const failure = () => discovery.resolveType('things.down.example', now).catch((error) => error);
    await expect.poll(failure, { timeout: 60_000 }).toMatchObject(down);
    for (const one of [discovery, client.discovery]) {
      await expect(one.resolveKind('down.example/v1', 'Thing', now)).rejects.toMatchObject(down);
      expect((await one.resolveType('cm')).plural).toBe('configmaps');
      await expect(one.resolveType('things', now)).rejects.toThrow('could not be asked: down.example/v1');
    }
  });

  test.each([
    ['apps/v1', 'Deploymnet', "Did you mean 'Deployment'?"],
    ['v1', 'configmap', "Did you mean 'ConfigMap'?"],
    ['extensions/v1beta1', 'Ingress', 'The cluster serves Ingress in networking.k8s.io/v1.'],
    ['none.example/v1', 'Xylophone', 'install its CustomResourceDefinition first'],
    [undefined, 'deploymnets', 'Did you mean deployments.apps?'],
    [undefined, 'jobs.apps', 'Did you mean jobs.batch'],
  ])('%s %s gets advice', async (apiVersion, name, advice) => {
    const { discovery } = discover();
    const lookup = apiVersion
      ? discovery.resolveKind(apiVersion, name, now)
      : discovery.resolveType(name, now);
    await expect(lookup).rejects.toMatchObject({
      code: 'UnknownKind',
      remedy: expect.stringContaining(advice),
    });
  });
});
