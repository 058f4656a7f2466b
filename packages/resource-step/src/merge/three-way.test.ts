import type { Json, JsonObject } from '@belay/core';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { plainRules, rulesIn } from './rules.ts';
import { dependsOnRules, threeWayPatch } from './three-way.ts';

const kind = { group: 'g', version: 'v1', kind: 'K' };
const tagged = { 'x-kubernetes-group-version-kind': kind };
const strategy = (name: string, key?: string) => ({
  'x-kubernetes-patch-strategy': name,
  'x-kubernetes-patch-merge-key': key,
});

/** In the form of OpenAPI v2. The tests against kubectl read v3. */
const openApi = (...consumes: string[]) => ({
  paths: { '/k': { patch: { ...tagged, consumes } } },
  definitions: {
    K: { 'x-kubernetes-group-version-kind': [kind], properties: { spec: { $ref: '#/definitions/Spec' } } },
    Spec: {
      properties: {
        ports: { ...strategy('merge', 'port'), items: { $ref: '#/definitions/Spec' } },
        tags: strategy('merge'),
        union: strategy('retainKeys'),
        whole: strategy('replace'),
      },
    },
  },
});
const rules = rulesIn(openApi('application/strategic-merge-patch+json'), kind) ?? plainRules;
const patchOf = (last: JsonObject, wanted: JsonObject, live: JsonObject) =>
  threeWayPatch({ last, wanted, live }, rules.field('spec'));
const ports = (...numbers: number[]) => ({ ports: numbers.map((port) => ({ port })) });
const [tcp, udp] = [
  { port: 53, protocol: 'TCP' },
  { port: 53, protocol: 'UDP' },
];

test.each<[string, JsonObject, JsonObject, JsonObject, JsonObject]>([
  ['drops its own keys only', { a: 1, b: 1 }, { a: 1 }, { a: 2, b: 1, c: 1 }, { a: 1, b: null }],
  ["another writer's item is no change", ports(1, 2), ports(1, 2), ports(1, 9, 2), {}],
  [
    'merges by key',
    ports(1, 2),
    ports(3, 2),
    ports(1, 2, 9),
    { ports: [{ port: 3 }, { port: 1, $patch: 'delete' }], '$setElementOrder/ports': ports(3, 2).ports },
  ],
  [
    'merges scalars',
    { tags: ['a'] },
    { tags: ['b'] },
    { tags: ['a', 'x'] },
    { tags: ['b'], '$deleteFromPrimitiveList/tags': ['a'], '$setElementOrder/tags': ['b'] },
  ],
  ['clears a union', {}, { union: { a: 1 } }, { union: { b: 1 } }, { union: { a: 1, $retainKeys: ['a'] } }],
  ['replaces a map whole', {}, { whole: { a: 1 } }, { whole: { a: 1, b: 1 } }, { whole: { a: 1 } }],
  [
    'sends the whole list when a key is ambiguous',
    { ports: [tcp, udp] },
    { ports: [udp] },
    { ports: [tcp, udp, { port: 9 }] },
    { ports: [udp, { port: 9 }, { $patch: 'replace' }] },
  ],
  ['takes inherited names for data', { constructor: 1 }, {}, { constructor: 1 }, { constructor: null }],
])('%s', (_name, ...[last, wanted, live, patch]) => {
  expect(patchOf(last, wanted, live)).toEqual(patch);
});

test('refuses an item without its key', () => {
  expect(() => patchOf({}, { ports: [{ name: 'a' }] }, ports(1))).toThrow('an item of ports has no port');
});

test('OpenAPI tells custom kinds from those that it does not describe', () => {
  expect(rulesIn(openApi('application/merge-patch+json'), kind)).toBe(plainRules);
  expect(rulesIn(openApi('*/*'), kind)).toBeUndefined();
  expect(rulesIn(undefined, kind)).toBeUndefined();
});

const partial = (fields: Record<string, fc.Arbitrary<Json>>) =>
  fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const map = partial({ a: fc.nat(1), b: fc.nat(1) });
const objects = partial({
  spec: partial({
    ports: fc.shuffledSubarray([1, 2]).map((numbers) => ports(...numbers).ports),
    tags: fc.shuffledSubarray(['a', 'b']),
    union: map,
    whole: map,
  }),
});

test('an object that is as wanted needs no patch, whatever was applied before', () => {
  const property = fc.property(objects, objects, (last, wanted) => {
    expect(threeWayPatch({ last, wanted, live: wanted }, rules)).toEqual({});
  });
  fc.assert(property, { seed: 1 });
});

test('where the rules are said not to matter, they change neither whether to write nor any directive', () => {
  const property = fc.property(objects, objects, objects, (last, wanted, live) => {
    fc.pre(!dependsOnRules(wanted, live));
    const [strategic, plain] = [rules, plainRules].map((by) =>
      JSON.stringify(threeWayPatch({ last, wanted, live }, by)),
    );
    expect(strategic === '{}').toBe(plain === '{}');
    expect(strategic).not.toMatch(/\$(patch|set|delete)/);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
