import { expect, test } from 'vitest';
import { asPod } from './kinds.ts';
import { isKubeObject, labelOf, metadataOf, statusOf } from './object.ts';

test.each([
  [{ metadata: {} }, true],
  [{ metadata: { creationTimestamp: null, generation: 2n ** 60n, future: 1 }, data: 1 }, true],
  [{}, false],
  [{ metadata: null }, false],
  [{ metadata: { name: 1 } }, false],
  [{ metadata: { labels: { a: true } } }, false],
  [{ metadata: { ownerReferences: [{ uid: 1 }] } }, false],
  ['text', false],
])('%o is an object from a server: %s', (value, expected) => {
  expect(isKubeObject(value)).toBe(expected);
});

test('narrowing gives the same object, or a copy without the field of the wrong type', () => {
  const pod = { kind: 'Pod', metadata: { name: 'a' }, spec: { containers: [{ name: 'main', future: 1 }] } };
  expect(asPod(pod)).toBe(pod);
  expect(asPod({ ...pod, status: { phase: 1, podIP: 'a' } })).toEqual({ ...pod, status: { podIP: 'a' } });
});

test.each([
  [undefined, {}],
  [null, {}],
  [[], {}],
  [{ name: 7, namespace: 'a', labels: null, deletionTimestamp: null }, { namespace: 'a' }],
  [
    { labels: { a: 'x', b: 1, c: null }, finalizers: ['f', null] },
    { labels: { a: 'x' }, finalizers: ['f'] },
  ],
  [{ name: {}, constructor: 1 }, { constructor: 1 }],
])("a manifest's metadata %o reads as %o, and is left as it was", (metadata, expected) => {
  const manifest = { metadata: structuredClone(metadata) };
  expect(metadataOf(manifest)).toEqual(expected);
  expect(manifest).toEqual({ metadata });
});

test('a wrong type deep in a manifest hides only that field', () => {
  expect(asPod({ spec: { containers: [{ name: 'a', image: 1 }] } }).spec).toEqual({
    containers: [{ name: 'a' }],
  });
  expect(statusOf({ status: { phase: 'Ready', conditions: {} } })).toEqual({ phase: 'Ready' });
});

test('a label is never a member of the prototype', () => {
  expect(labelOf({ metadata: { labels: {} } }, 'constructor')).toBeUndefined();
});
