import { expect, test } from 'vitest';
import { objectsIn } from '../records/manifest.ts';
import * as diff from './changes.ts';

const changesBetween = (before: string, after: string, namespace: string) =>
  diff.changesBetween(objectsIn(before), objectsIn(after), namespace);

const object = (kind: string, name: string, body: string) =>
  `---\napiVersion: v1\nkind: ${kind}\nmetadata: {name: ${name}}\n${body}\n`;
const base64 = (text: string) => Buffer.from(text).toString('base64');

test('objects are added, changed and removed; comments, order and layout do not count', () => {
  const before =
    object('ConfigMap', 'same', 'data: {a: x, b: z}') +
    object('ConfigMap', 'old', '') +
    object('ConfigMap', 'edit', 'data: {a: x}');
  const after =
    object('ConfigMap', 'edit', 'data: {a: z}') +
    object('ConfigMap', 'new', '') +
    object('ConfigMap', 'same', '# note\ndata:\n  b: z\n  a: "x"');
  const changes = changesBetween(before, after, 'shop');
  expect(changes.map(({ action, object: name }) => `${action} ${name}`)).toEqual([
    'change ConfigMap edit',
    'add ConfigMap new',
    'remove ConfigMap old',
  ]);
  expect(changes[0]?.diff.filter((line) => /^[-+]/.test(line))).toEqual(['-  a: x', '+  a: z']);
});

test('a Secret shows which keys change, however short their values', () => {
  const [change] = changesBetween(
    object('Secret', 's', 'stringData: {pin: "12", user: me}'),
    object('Secret', 's', 'stringData: {pin: "34", user: me}'),
    'shop',
  );
  expect(change?.diff.slice(-3)).toEqual([
    '-  pin: (hidden, old)',
    '+  pin: (hidden, new)',
    '   user: (hidden)',
  ]);
});

test.each(['swordfish', `"swordfish": "it's"`, 'first swordfish\nsecond swordfish\n', 'swordfish\t\\'])(
  '%j is hidden in other objects too',
  (secret) => {
    const data = JSON.stringify({ plain: secret, encoded: base64(secret) });
    const changes = changesBetween(
      '',
      object('Secret', 's', `data: {key: ${base64(secret)}}`) + object('ConfigMap', 'c', `data: ${data}`),
      'shop',
    );
    expect(changes).toHaveLength(2);
    expect(JSON.stringify(changes)).not.toContain('swordfish');
    expect(JSON.stringify(changes)).not.toContain(base64(secret));
  },
);
