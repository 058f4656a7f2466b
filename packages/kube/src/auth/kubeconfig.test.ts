import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { loadAccess } from '../index.ts';
import { errorOf, folderWith, kubeconfigOf } from '../stand-in.fixture.ts';

const server = 'https://k.example';
const base64 = (text: string) => Buffer.from(text).toString('base64');

function load(config: unknown, files = {}, env = {}) {
  const folder = folderWith({ config, ...files });
  return loadAccess({ kubeconfig: join(folder, 'config'), env: { PATH: process.env.PATH, ...env } });
}

async function credentialOf(user: object, files = {}) {
  return (await load(kubeconfigOf({ server }, user), files)).obtainCredential();
}

test('of several files the first to name a thing wins, and paths start at their own file', async () => {
  const folder = folderWith({
    empty: '# nothing\n',
    'a/config': { clusters: null, users: [{ name: 'u', user: { tokenFile: 'token' } }] },
    'a/token': 'first\n',
    'b/config': kubeconfigOf(
      { server, 'certificate-authority': '../ca' },
      { token: 'x' },
      { namespace: 'b' },
    ),
    ca: 'PEM',
    c: { ...kubeconfigOf({ server: 'https://c.example' }), 'current-context': 'other' },
  });
  const paths = ['missing', 'empty', 'a/config', 'b/config', 'c'].map((name) => join(folder, name));
  const access = await loadAccess({ env: { KUBECONFIG: ['', ...paths].join(delimiter) } });
  expect(access).toMatchObject({ namespace: 'b', endpoint: { server, ca: 'PEM' } });
  expect((await access.obtainCredential()).authorization).toBe('Bearer first');

  writeFileSync(join(folder, 'a/token'), 'rotated');
  expect((await access.obtainCredential()).authorization).toBe('Bearer rotated');
});

test('--kubeconfig comes before KUBECONFIG, and that before the home folder', async () => {
  const config = (namespace: string) => kubeconfigOf({ server }, {}, { namespace });
  const HOME = folderWith({ '.kube/config': config('home'), env: config('env'), flag: config('flag') });
  const env = { HOME, KUBECONFIG: join(HOME, 'env') };
  expect((await loadAccess({ env: { HOME } })).namespace).toBe('home');
  expect((await loadAccess({ env })).namespace).toBe('env');
  expect((await loadAccess({ env, kubeconfig: join(HOME, 'flag') })).namespace).toBe('flag');
  expect((await errorOf(loadAccess({ env, kubeconfig: join(HOME, 'lost') }))).code).toBe('UnreadableFile');
  expect((await errorOf(loadAccess({ env, context: 'mian' }))).remedy).toBe("Did you mean 'main'?");
});

test('with no kubeconfig there is no cluster', async () => {
  const error = await errorOf(loadAccess({ env: { HOME: folderWith({}) } }));
  expect(error.message).toMatch(/^no kubeconfig was found at .*Pass --kubeconfig/);
});

test('in a pod, the service account stands in for what no kubeconfig gives', async () => {
  const HOME = folderWith({
    token: 'pod',
    'ca.crt': 'PEM',
    namespace: 'team\n',
    config: kubeconfigOf({ server }),
  });
  const env = { HOME, KUBERNETES_SERVICE_HOST: '2001:db8::1', KUBERNETES_SERVICE_PORT: '6443' };
  const access = await loadAccess({ env, serviceAccountFolder: HOME });
  expect(access).toMatchObject({
    namespace: 'team',
    endpoint: { server: 'https://[2001:db8::1]:6443', ca: 'PEM' },
  });
  expect((await access.obtainCredential()).authorization).toBe('Bearer pod');

  const other = await loadAccess({ env, serviceAccountFolder: HOME, kubeconfig: join(HOME, 'config') });
  expect(other).toMatchObject({ namespace: 'team', endpoint: { server, ca: undefined } });
  expect((await other.obtainCredential()).authorization).toBeUndefined();
});

test.each([
  [
    { server: `${server}:443/k8s/c-1/` },
    { server: `${server}/k8s/c-1`, proxy: 'http://env', compress: true },
  ],
  [{ server, 'certificate-authority-data': base64('PEM') }, { ca: 'PEM' }],
  [{ server, 'proxy-url': 'socks5://own' }, { proxy: 'socks5://own' }],
  [
    { server, 'tls-server-name': 'kubernetes', 'disable-compression': true },
    { serverName: 'kubernetes', compress: false },
  ],
  [{ server: 'k.example:8080' }, { server: 'http://k.example:8080', proxy: undefined }],
])('the cluster %j', async (cluster, endpoint) => {
  expect((await load(kubeconfigOf(cluster), {}, { HTTPS_PROXY: 'http://env' })).endpoint).toMatchObject(
    endpoint,
  );
});

const plugin = {
  apiVersion: 'client.authentication.k8s.io/v1',
  command: './plugin',
  interactiveMode: 'Never',
};

test.each([
  [{ token: 'a' }, { authorization: 'Bearer a' }],
  [{ token: 'a', tokenFile: 'file' }, { authorization: 'Bearer stored' }],
  [{ token: 'a', tokenFile: 'lost' }, { authorization: 'Bearer a' }],
  [{ token: 'a', exec: plugin }, { authorization: 'Bearer a' }],
  [{ username: 'me', password: 'pw' }, { authorization: `Basic ${base64('me:pw')}` }],
  [
    { 'client-certificate-data': base64('C'), 'client-key': 'file' },
    { cert: 'C', key: 'stored' },
  ],
])('the user %j', async (user, credential) => {
  expect(await credentialOf(user, { file: 'stored' })).toMatchObject(credential);
});

test('an OIDC token serves until it expires', async () => {
  const tokenUntil = (exp: number) => `e30.${Buffer.from(JSON.stringify({ exp })).toString('base64url')}.x`;
  const user = (exp: number) => ({
    'auth-provider': { name: 'oidc', config: { 'id-token': tokenUntil(exp) } },
  });
  expect((await credentialOf(user(2 ** 40))).authorization).toBe(`Bearer ${tokenUntil(2 ** 40)}`);
  expect((await errorOf(credentialOf(user(1)))).code).toBe('CredentialsFailed');
});

test('credentials stay off plain HTTP', async () => {
  const access = await load(kubeconfigOf({ server: 'http://k.example' }, { token: 'a' }));
  expect((await access.obtainCredential()).authorization).toBeUndefined();
});

test('a plugin gets its arguments, its environment and the cluster', async () => {
  const script = `#!/bin/sh
    printf '{"status":{"token":"%s","expirationTimestamp":"2030-01-01T00:00:00Z","clientCertificateData":"%s"}}' \\
      "$1 $NAME" "$(printf %s "$KUBERNETES_EXEC_INFO" | base64 | tr -d '\\n')"`;
  const exec = { ...plugin, args: ['a b'], env: [{ name: 'NAME', value: 'c' }], provideClusterInfo: true };
  const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'x' } }];
  const access = await load(kubeconfigOf({ server, extensions }, { exec }), { plugin: script });
  const { cert = '', ...credential } = await access.obtainCredential();
  expect(credential).toEqual({ authorization: 'Bearer a b c', renewAt: Date.UTC(2030, 0) });
  expect(JSON.parse(Buffer.from(cert, 'base64').toString())).toEqual({
    apiVersion: plugin.apiVersion,
    kind: 'ExecCredential',
    spec: { interactive: false, cluster: { server, config: { audience: 'x' } } },
  });
});

test('a plugin that hangs is ended with the client', async () => {
  const access = await load(kubeconfigOf({ server }, { exec: plugin }), {
    plugin: '#!/bin/sh\nexec sleep 1000',
  });
  expect((await errorOf(access.obtainCredential(AbortSignal.timeout(50)))).code).toBe('CredentialsFailed');
});

test.each([
  [{ exec: plugin }, 'exit 3', 'ended with status 3'],
  [{ exec: plugin }, 'echo hunter2', 'did not print JSON'],
  [{ exec: plugin }, `echo '{"token":"hunter2"}'`, 'neither a token nor a certificate'],
  [{ exec: plugin }, `echo '{"status":{"token":"hunter2","expirationTimestamp":"soon"}}'`, 'is not a time'],
  [{ exec: { ...plugin, command: 'no-such-plugin', installHint: 'Get it.' } }, '', 'was not found. Get it.'],
  [{ exec: { ...plugin, interactiveMode: 'Always' } }, '', 'needs a terminal'],
  [{ 'client-certificate-data': base64('C') }, '', 'no key'],
  [{ tokenFile: 'blank' }, '', 'the token file is empty'],
  [{ tokenFile: 'lost' }, '', 'no such file'],
  [{ token: ['hunter2'] }, '', 'users[0].user.token must be text'],
])('the user %j fails with %j, and shows no secret', async (user, script, message) => {
  const error = await errorOf(credentialOf(user, { plugin: `#!/bin/sh\n${script}`, blank: '\n' }));
  expect(error.message).toContain(message);
  expect(inspect(error)).not.toContain('hunter2');
});

test.each([
  ['users:\n- user: {token: "hunter2', /config:2:\d+: broken YAML/],
  ['- a', /must be a map/],
  [{ ...kubeconfigOf({ server }), 'current-context': '' }, /no current context/],
  [kubeconfigOf({ server }, {}, { cluster: 'gone' }), /no cluster 'gone'/],
  [kubeconfigOf({}), /not an HTTP or HTTPS address/],
  [kubeconfigOf({ server: 'ftp://me:hunter2@k.example' }), /not an HTTP or HTTPS address/],
  [kubeconfigOf({ server, 'certificate-authority-data': 'eA==', 'insecure-skip-tls-verify': true }), /both/],
])('%j is refused', async (config, message) => {
  const error = await errorOf(load(config));
  expect(error.message).toMatch(message);
  expect(inspect(error)).not.toContain('hunter2');
});
