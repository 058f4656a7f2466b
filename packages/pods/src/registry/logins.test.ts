import { expect, test } from 'vitest';
import { loginsIn } from './logins.ts';
import { parseReference } from './reference.ts';

const secretOf = (auths: object) => ({
  type: 'kubernetes.io/dockerconfigjson',
  data: { '.dockerconfigjson': btoa(JSON.stringify({ auths })) },
});
const app = parseReference('r.example/team/app');

test.each([
  ['https://index.docker.io/v1/', 'alpine', true],
  ['docker.io', 'team/app', true],
  ['registry-1.docker.io', 'docker.io/team/app', true],
  ['docker.io', 'r.example/app', false],
  ['r.example', 'alpine', false],
  ['http://r.example/v2/', 'r.example/app', true],
  ['r.example', 'r.example:5000/app', false],
  ['r.example:5000', 'r.example:5000/app', true],
  ['r.example', 'r.example.other/app', false],
  ['*.example', 'r.example/app', true],
  ['eu-*-r.example', 'eu-west-r.example/app', true],
  ['ab*ba.example', 'aba.example/app', false],
  ['*.example', 'a.b.example/app', false],
  ['r.example/team', 'r.example/team/app', true],
  ['r.example/team', 'r.example/other/app', false],
])('a login for %s is offered for %s: %s', (key, image, isOffered) => {
  expect(loginsIn(secretOf({ [key]: { username: 'u' } }), parseReference(image))).toHaveLength(
    Number(isOffered),
  );
});

test('the most specific comes first, and an empty one is left out', () => {
  const keys = ['*.example', 'r.example', 'r.example/team'];
  const auths = {
    ...Object.fromEntries(keys.map((username) => [username, { username }])),
    'r.example/t': {},
  };
  expect(loginsIn(secretOf(auths), app)?.map(({ username }) => username)).toEqual(keys.toReversed());
});

test('auth goes before username and password, and its password may hold colons', () => {
  const entry = { auth: btoa('me:a:b'), username: 'other', password: 'other' };
  expect(loginsIn(secretOf({ 'r.example': entry }), app)).toMatchObject([
    { username: 'me', password: 'a:b' },
  ]);
});

test.each([
  { type: 'Opaque', data: secretOf({}).data },
  { type: 'kubernetes.io/dockerconfigjson', data: { '.dockerconfigjson': btoa('{"auths": ') } },
  { type: 'kubernetes.io/dockercfg' },
])('%j is no Docker configuration', (secret) => {
  expect(loginsIn(secret, app)).toBeUndefined();
});
