// What a real server cannot be made to do on cue.
import type { Json } from '@belay/core';
import { expect, test, vi } from 'vitest';
import { Discovery } from './index.ts';

const now = { retryMissesFor: 0 };
const resources = (name: string, kind: string, shortNames: string[] = []) => ({
  resources: [{ name, kind, shortNames, namespaced: true }],
});
const group = (name: string, ...versions: string[]) => ({
  name,
  versions: versions.map((version) => ({ version })),
  preferredVersion: { version: versions.at(-1) },
});

function serving(changes: Record<string, Json> = {}) {
  const documents: Record<string, Json> = {
    '/api': { kind: 'APIVersions', versions: ['v1'] },
    '/api/v1': resources('pods', 'Pod', ['mouse']),
    '/apis': { kind: 'APIGroupList', groups: [group('a.example', 'v1', 'v2'), group('a.example.org', 'v1')] },
    '/apis/a.example/v1': resources('mice', 'Mouse'),
    '/apis/a.example/v2': resources('mice', 'Mouse'),
    '/apis/a.example.org/v1': resources('mice', 'Mouse'),
    ...changes,
  };
  const fetch = vi.fn(async (path: string) => {
    const body = documents[path] ?? 404;
    return typeof body === 'number' ? { status: body, body: null } : { status: 200, body };
  });
  return { discovery: new Discovery(fetch), fetch, documents };
}

test.each([
  ['mouse', 'a.example/v2'],
  ['MICE.A', 'a.example/v2'],
  ['mice.v1.a.example', 'a.example/v1'],
  ['mice.a.example.org', 'a.example.org/v1'],
  ['pods.v1.', 'v1'],
])('%s is in %s', async (type, apiVersion) => {
  expect((await serving().discovery.resolveType(type, now)).apiVersion).toBe(apiVersion);
});

test('a group that is down is not taken for another with a longer name', async () => {
  const { discovery } = serving({ '/apis/a.example/v1': 503, '/apis/a.example/v2': 503 });
  await expect(discovery.resolveType('mice.a.example', now)).rejects.toMatchObject({
    code: 'GroupUnavailable',
  });
});

test('a group that talks nonsense harms no other', async () => {
  const { discovery } = serving({ '/apis/a.example/v1': '<html>' });
  expect((await discovery.resolveType('pod')).plural).toBe('pods');
  await expect(discovery.resolveKind('a.example/v1', 'Mouse')).rejects.toMatchObject({
    code: 'UnexpectedReply',
  });
});

test('a failed read is not kept', async () => {
  const { discovery, fetch } = serving();
  fetch.mockRejectedValueOnce(new Error('lost'));
  await expect(discovery.resolveKind('v1', 'Pod')).rejects.toThrow('lost');
  expect((await discovery.resolveKind('v1', 'Pod')).plural).toBe('pods');
});

test('one caller giving up does not stop the read that others share', async () => {
  const { discovery, fetch } = serving();
  const stop = new AbortController();
  const both = [
    discovery.resolveKind('v1', 'Pod', { signal: stop.signal }),
    discovery.resolveKind('v1', 'Pod'),
  ];
  stop.abort('why');
  expect(await Promise.allSettled(both)).toMatchObject([{ reason: 'why' }, { value: { plural: 'pods' } }]);
  expect(fetch).toHaveBeenCalledOnce();
});

test('after invalidate, a kind that was defined anew has its new plural', async () => {
  const { discovery, documents } = serving();
  await Promise.all([discovery.resolveType('mouse'), discovery.resolveKind('a.example/v2', 'Mouse')]);
  documents['/apis/a.example/v2'] = resources('mouses', 'Mouse');
  discovery.invalidate();
  const found = await Promise.all([
    discovery.resolveType('mouse'),
    discovery.resolveKind('a.example/v2', 'Mouse'),
  ]);
  expect(found.map(({ plural }) => plural)).toEqual(['mouses', 'mouses']);
});
