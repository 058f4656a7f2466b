import { expect, test } from 'vitest';
import { overlay } from './overlay.ts';

const [a, b] = [
  { name: 'a', value: '1' },
  { name: 'b', value: '2' },
];
const [tcp, udp] = [{ containerPort: 53 }, { containerPort: 53, protocol: 'UDP' }];

test.each([
  ['merges maps', { m: { x: 1, y: 2 } }, { m: { y: 3 } }, { m: { x: 1, y: 3 } }],
  ['removes a null', { x: 1, y: 2 }, { x: null, m: { z: null } }, { y: 2, m: {} }],
  ['passes over undefined', { x: 1 }, { x: undefined }, { x: 1 }],
  ['replaces a map', { m: { x: 1 } }, { m: { $patch: 'replace', y: 2 } }, { m: { y: 2 } }],
  ['deletes a map', { m: { x: 1 } }, { m: { $patch: 'delete' } }, {}],
  ['replaces a plain list', { args: ['x'] }, { args: ['y'] }, { args: ['y'] }],
  [
    'merges by key, in order',
    { env: [a, b] },
    { env: [{ name: 'a', value: '3' }] },
    { env: [{ ...a, value: '3' }, b] },
  ],
  ['adds an item last', { env: [a] }, { env: [b] }, { env: [a, b] }],
  ['deletes an item', { env: [a, b] }, { env: [{ name: 'a', $patch: 'delete' }] }, { env: [b] }],
  ['replaces a keyed list', { env: [a] }, { env: [{ $patch: 'replace' }, b] }, { env: [b] }],
  ['keeps items that share a key', { ports: [tcp, udp] }, { ports: [] }, { ports: [tcp, udp] }],
])('%s', (_, base, patch, merged) => {
  const before = structuredClone(base);
  expect(overlay(base, patch)).toEqual(merged);
  expect(base).toEqual(before);
});
