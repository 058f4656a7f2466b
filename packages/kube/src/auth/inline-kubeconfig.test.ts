import { expect, test } from 'vitest';
import { readInlineKubeconfig } from './inline-kubeconfig.ts';

const server = 'https://east.example.com:6443';
const config = ({ cluster = {}, user = {}, context = {}, ...rest } = {}) =>
  JSON.stringify({
    'current-context': 'admin@east',
    clusters: [{ name: 'c', cluster: { server, ...cluster } }],
    users: [{ name: 'u', user: { token: 'hunter2', ...user } }],
    contexts: [{ name: 'admin@east', context: { cluster: 'c', user: 'u', ...context } }],
    ...rest,
  });
const read = (source: string) => readInlineKubeconfig(source, 'east', { POD_NAMESPACE: 'own' });
const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'true' };

test.each([
  [{}, 'default'],
  [{ context: { namespace: 'apps' } }, 'apps'],
  [{ 'current-context': '' }, 'default'],
])('%j gives its server, its token and the namespace %s', async (changes, namespace) => {
  const { access } = await read(config(changes));
  expect(access).toMatchObject({ endpoint: { server }, namespace, context: 'east' });
  expect(await access.obtainCredential()).toMatchObject({ authorization: 'Bearer hunter2' });
});

test('the text for other programs has only what was checked', async () => {
  const { text } = await read(
    config({
      user: { Exec: exec, TokenFile: '/token' },
      cluster: { extensions: [{ name: 'a', extension: {} }] },
    }),
  );
  expect(JSON.parse(text)).toEqual({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'east',
    clusters: [{ name: 'east', cluster: { server } }],
    users: [{ name: 'east', user: { token: 'hunter2' } }],
    contexts: [{ name: 'east', context: { cluster: 'east', user: 'east', namespace: 'default' } }],
  });
});

test.each([
  [config({ user: { exec } }), 'may not name a program'],
  [
    config({
      users: [
        { name: 'u', user: { token: 'hunter2' } },
        { name: 'unused', user: { exec } },
      ],
    }),
    "user 'unused' may not",
  ],
  [config({ user: { 'auth-provider': { name: 'oidc' } } }), 'may not have an auth-provider'],
  [config({ user: { tokenFile: 'token' } }), 'as tokenFile does'],
  [config({ user: { 'client-certificate': 'tls.crt' } }), 'as client-certificate does'],
  [config({ user: { 'client-key': 'tls.key' } }), 'as client-key does'],
  [config({ cluster: { 'certificate-authority': 'ca.crt' } }), 'as certificate-authority does'],
  [config({ cluster: { server: 'http://east.example.com' } }), 'not an HTTPS address'],
  [config({ cluster: { server: '' } }), 'not an HTTP or HTTPS address'],
  [config({ user: { token: '' } }), 'has no credentials'],
  [config({ 'current-context': 'gone' }), "has no context 'gone'"],
  [config({ 'current-context': '', contexts: [{ name: 'a' }, { name: 'b' }] }), 'has no current context'],
  ['', 'has no current context'],
  ['users:\n- user: {token: *hunter2}', 'not a valid kubeconfig, at line 2'],
  [btoa(config()), 'encoded twice'],
])('%s is refused', async (source, message) => {
  const error = await read(source).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'InvalidKubeconfig', message: expect.stringContaining(message) });
  expect(error.message).not.toContain('hunter2');
});
