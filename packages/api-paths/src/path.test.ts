import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pathOf, type Address, type ApiResource } from './index.ts';

const pods: ApiResource = {
  group: '',
  version: 'v1',
  apiVersion: 'v1',
  kind: 'Pod',
  plural: 'pods',
  singular: 'pod',
  shortNames: [],
  categories: [],
  namespaced: true,
  verbs: [],
  subresources: ['status'],
};
const namespaces = { ...pods, plural: 'namespaces', namespaced: false };
const mice = { ...pods, group: 'a.example', version: 'v2', plural: 'mice' };

test.each<[string, ApiResource, Address]>([
  ['/api/v1/pods', pods, {}],
  ['/api/v1/namespaces/a/pods', pods, { namespace: 'a' }],
  ['/api/v1/namespaces/a/pods/b/status', pods, { namespace: 'a', name: 'b', subresource: 'status' }],
  ['/api/v1/namespaces/b', namespaces, { namespace: 'a', name: 'b' }],
  ['/api/v1/namespaces/b', namespaces, { namespace: '', name: 'b' }],
  ['/apis/a.example/v2/namespaces/a/mice/Big%3A%20%3F', mice, { namespace: 'a', name: 'Big: ?' }],
])('%s', (path, resource, address) => {
  expect(pathOf(resource, address)).toBe(path);
});

test.each<[Address, string]>([
  ...['', '.', '..', 'b/status', '%2e', '\ud800'].flatMap((text): [Address, string][] => [
    [{ namespace: 'a', name: text }, 'not a valid name'],
    [{ namespace: text }, 'not a valid namespace'],
  ]),
  [{ name: 'b' }, 'a namespace is needed'],
  [{ subresource: 'status' }, 'needs the name of a Pod'],
  [{ namespace: 'a', name: 'b', subresource: 'stats' }, "Did you mean 'status'?"],
])('%j is refused', (address, message) => {
  expect(() => pathOf(pods, address)).toThrow(message);
});

test('a name reaches the server as itself', () => {
  const names = fc
    .oneof(fc.string(), fc.string({ unit: 'binary' }))
    .filter((name) => !/^\.{0,2}$|[/%]/.test(name));
  fc.assert(
    fc.property(names, (name) => {
      const { pathname } = new URL(pathOf(namespaces, { name }), 'https://server');
      expect(decodeURIComponent(pathname)).toBe(`/api/v1/namespaces/${name}`);
    }),
    { seed: 1, numRuns: 500 },
  );
});
