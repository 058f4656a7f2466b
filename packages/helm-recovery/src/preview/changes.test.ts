import { expect, test } from 'vitest';
import { objectsIn } from '../manifests/manifest.ts';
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

test.for([
  ['an address', 'postgres://app:swordfish@db/shop', 'swordfish'],
  ['an address, escaped', 'postgres://app:sword%2Ffish@db/shop', 'sword/fish'],
  ['a file', '[db]\nhost = db\npassword = swordfish\n', 'swordfish'],
  ['JSON', '{"auth": {"token": "sword fish"}}', 'sword fish'],
  ['no place in particular, if it looks random', 'use Zx81kq0PwL3 to log in', 'Zx81kq0PwL3'],
  ['no place in particular, if it is a value', 'use marlinspike to log in', 'marlinspike'],
])("a password that is part of a Secret's value is hidden elsewhere: in %s", ([, content, password = '']) => {
  const objects = objectsIn(
    object('Secret', 's', `stringData: ${JSON.stringify({ content })}`) +
      object('Service', 'shop', `spec: ${JSON.stringify({ args: `--login=${password} --host=shop` })}`),
  );
  const [, change] = diff.changesBetween([], objects, 'shop', { values: ['marlinspike', 'shop'] });
  expect(change?.diff).toContain('+  args: --login=(hidden) --host=shop');
});

test('names and keys show even where a Secret holds the same word, and so does a change that is all hidden', () => {
  const manifest = (password: string) =>
    object('Secret', 's', `stringData: {user: postgres, password: ${password}}`) +
    object('ConfigMap', 'postgres', `data: {postgres: "use ${password}"}`);
  const [, change] = changesBetween(manifest('swordfish'), manifest('marlinspike'), 'shop');
  expect(change?.diff).toEqual(
    expect.arrayContaining([
      '-  postgres: use (hidden, old)',
      '+  postgres: use (hidden, new)',
      '   name: postgres',
    ]),
  );
});

test.for([
  ['escaped for an address', object('ConfigMap', 'c', 'data: {a: "db://u:sword%2Ffish@db"}'), 'sword%2F'],
  [
    'in a header',
    object('ConfigMap', 'c', `data: {a: Basic ${base64('me:sword/fish')}}`),
    base64('me:sword/fish'),
  ],
  [
    'in a list',
    'apiVersion: v1\nkind: SecretList\nitems: [{metadata: {name: t}, stringData: {a: marlinspike}}]',
    'marlin',
  ],
  [
    'as kubectl last applied it',
    `{apiVersion: v1, kind: Secret, metadata: {name: t, annotations: {last: '{"data":{"a":"b2xkZXI="},"kind":"Secret"}'}}}`,
    'b2xkZXI',
  ],
])('a secret is hidden %s', ([, manifest = '', leak = '']) => {
  const secrets = objectsIn(object('Secret', 'looked-up', 'stringData: {a: sword/fish}'));
  const changes = diff.changesBetween([], objectsIn(manifest), 'shop', { secrets });
  expect(changes).toHaveLength(1);
  expect(JSON.stringify(changes)).not.toContain(leak);
});

test.each([
  ["#Summer'24x", "pw: '#Summer''24x'"],
  ['Tr0ub4dor&3xyz', String.raw`{"pw":"Tr0ub4dor\u00263xyz"}`],
  ['Tr0ub4dor&3xyz', String.raw`"{\"pw\":\"Tr0ub4dor\\u00263xyz\"}"`],
  ['Tr0ub4dor<3xyz', '<pw>Tr0ub4dor&lt;3xyz</pw>'],
  ['Summer horse battery 24x', 'pw: Summer horse\n        battery 24x'],
])('%j is hidden where a chart writes it as %j', (secret, written) => {
  const [, change] = changesBetween(
    '',
    object('Secret', 's', `data: {key: ${base64(secret)}}`) +
      object('ConfigMap', 'c', `data: ${JSON.stringify({ file: written })}`),
    'shop',
  );
  expect(change?.diff.join('\n')).toContain('(hidden)');
  expect(change?.diff.join('\n')).not.toMatch(/Summer|24x|Tr0ub4dor|3xyz/);
});

test('a hidden value that only moves in its list is not shown as changed', () => {
  const secret = object('Secret', 's', 'stringData: {a: swordfish, b: hunter22}');
  const pod = (first: string) =>
    object('Pod', 'p', `env: [${first}{name: A, value: swordfish}, {name: B, value: hunter22}]`);
  const [change] = changesBetween(secret + pod(''), secret + pod('{name: NEW}, '), 'shop');
  expect(change?.diff.filter((line) => /^[-+]/.test(line))).toEqual(['+  - name: NEW']);
});
