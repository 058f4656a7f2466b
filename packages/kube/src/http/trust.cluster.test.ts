import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import net from 'node:net';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { TLSSocket } from 'node:tls';
import { promisify } from 'node:util';
import { expect, inject, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { loadAccess } from '../index.ts';
import { clientOf, configMaps, folderWith, kubeconfigOf, listen } from '../stand-in.fixture.ts';

const admin = await loadAccess({ kubeconfig: inject('kubeconfig') });
const { server, ca = '' } = admin.endpoint;
const token = (await admin.obtainCredential()).authorization?.replace('Bearer ', '');
const [leaf = '', root = ''] = ca.split(/(?<=END CERTIFICATE-----\n)/);
const serving = {
  cert: ca,
  key: readFileSync(join(dirname(inject('kubeconfig')), 'certs/apiserver.key'), 'utf8'),
};
const damaged = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';

/** The store is `bundle` and the folders `a` and `b` of these files, and nothing of this machine's. */
async function withStore(files: object, cluster: object = {}) {
  const folder = folderWith({ config: kubeconfigOf({ server, ...cluster }, { token }), ...files });
  const env = {
    KUBECONFIG: join(folder, 'config'),
    SSL_CERT_FILE: join(folder, 'bundle'),
    SSL_CERT_DIR: `${join(folder, 'a')}:${join(folder, 'b')}`,
  };
  return { env, access: await loadAccess({ env }) };
}

const succeeds = (work: Promise<unknown>) =>
  work.then(
    () => true,
    () => false,
  );

test.each([
  ['the authority in the file', { bundle: root }, {}, true],
  ['the authority in the second folder', { 'a/other': 'text', 'b/cluster.txt': root }, {}, true],
  ['a damaged certificate before the authority', { bundle: damaged + root }, {}, true],
  ['CRLF and comments', { bundle: `# ours\n${root}`.replaceAll('\n', '\r\n') }, {}, true],
  ['a certificate that is not a root', { bundle: leaf }, {}, true],
  ['the authority below a folder', { 'a/below/ca': root }, {}, false],
  ['an empty store', {}, {}, false],
  ['another server name', { bundle: root }, { 'tls-server-name': 'other.example' }, false],
  [
    'an authority of its own in the kubeconfig',
    { bundle: root, own: damaged },
    { 'certificate-authority': 'own' },
    false,
  ],
])('with %s we trust whom kubectl trusts', async (_name, files, cluster, trusted) => {
  const { env, access } = await withStore(files, cluster);
  const kubectl = promisify(execFile)(inject('kubectl'), ['get', '--raw', '/api'], { env });
  const ours = clientOf(access).request({ path: '/api' });
  expect(await Promise.all([kubectl, ours].map(succeeds))).toEqual([trusted, trusted]);
});

test('the store vouches for an HTTPS proxy, and for a watch through it', async () => {
  const proxy = https.createServer(serving).on('connect', (_request, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, net.connect(Number(new URL(server).port), '127.0.0.1'), socket, () => {});
  });
  const { host, sockets } = await listen(proxy);
  const client = clientOf((await withStore({ bundle: root }, { 'proxy-url': `https://${host}` })).access);
  const maps = { resource: configMaps, namespace: 'default' };
  const target = { ...maps, name: `trust-${host.split(':')[1]}` };
  const seen = client.awaitMatch(maps, { fieldSelector: `metadata.name=${target.name}` });
  await expect.poll(() => sockets.length, { timeout: 60_000 }).toBeGreaterThan(0);
  await client.create(maps, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: target.name } });
  expect(await seen).toMatchObject([{ metadata: { name: target.name } }]);
});

test('the store vouches for a port-forward', async () => {
  const front = https.createServer(serving);
  new WebSocketServer({ server: front }).on('connection', (socket) => {
    socket.send(Buffer.of(0, 80, 0));
    socket.send(Buffer.from('\0hello'));
  });
  const cluster = { server: `https://${(await listen(front)).host}` };
  const pod = { resource: { ...configMaps, kind: 'Pod', plural: 'pods' }, namespace: 'default', name: 'web' };
  const forward = async (files: object) =>
    clientOf((await withStore(files, cluster)).access).portForward(pod, 80);

  const stream = await forward({ bundle: root });
  expect(String(await once(stream, 'data'))).toBe('hello');
  stream.destroy();
  await expect(forward({})).rejects.toThrow('certificate');
});

test('under the store, a connection presents only the client certificate of its own request', async () => {
  const front = https.createServer(
    { ...serving, requestCert: true, rejectUnauthorized: false },
    ({ socket }, response) =>
      response
        .setHeader('content-type', 'application/json')
        .end(
          JSON.stringify({ presented: socket instanceof TLSSocket && 'raw' in socket.getPeerCertificate() }),
        ),
  );
  const { access } = await withStore({ bundle: root }, { server: `https://${(await listen(front)).host}` });
  const credentials = [serving, {}, serving];
  const client = clientOf({
    ...access,
    obtainCredential: async () => ({ ...credentials.shift(), renewAt: 0 }),
  });
  for (const presented of [true, false, true])
    expect(await client.request({ path: '/' })).toEqual({ presented });
});
