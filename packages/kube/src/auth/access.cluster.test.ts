import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { dirname, join } from 'node:path';
import { pipeline, type Duplex } from 'node:stream';
import { inspect, promisify } from 'node:util';
import { valueAt } from '@belay/core';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { loadAccess, type KubeClient } from '../index.ts';
import { clientOf, errorOf, folderWith, kubeconfigOf, listen, processWarnings } from '../stand-in.fixture.ts';

const admin = await loadAccess({ kubeconfig: inject('kubeconfig') });
const { server, ca = '' } = admin.endpoint;
const token = (await admin.obtainCredential()).authorization?.replace('Bearer ', '');
const port = Number(new URL(server).port);
const reviews = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
const review = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };

async function whoIs(client: KubeClient) {
  return valueAt(await client.request({ method: 'POST', path: reviews, body: review }), 'status', 'userInfo');
}

async function connect(cluster: object, user: object = { token }, files = {}) {
  const config = kubeconfigOf({ server, 'certificate-authority': 'ca', ...cluster }, user);
  const folder = folderWith({ config, ca, ...files });
  const kubeconfig = join(folder, 'config');
  return { client: clientOf(await loadAccess({ kubeconfig })), kubeconfig, folder };
}

const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: './plugin', interactiveMode: 'Never' };
const issued = JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', status: { token } });
const plugin = `#!/bin/sh\necho run >> "$0.runs"\necho '${issued}'`;
const impersonation = {
  as: 'zoë',
  'as-uid': '7',
  'as-groups': ['a', 'b,c'],
  'as-user-extra': { 'x.example/y': ['1', '2'] },
};

test.each([
  ['a token file', {}, { tokenFile: 'token', token: 'stale' }, {}],
  ['a token whose file is lost', {}, { tokenFile: 'lost', token }, {}],
  ['a plugin', {}, { exec }, {}],
  ['impersonation', {}, { token, ...impersonation }, {}],
  ['another server name', { 'tls-server-name': 'kubernetes.default' }, { token }, {}],
  ['no verification', { 'certificate-authority': '', 'insecure-skip-tls-verify': true }, { token }, {}],
  ['an authority that is not a root', {}, { token }, { ca: ca.split(/(?<=END CERTIFICATE-----\n)/)[0] }],
])('with %s we are who kubectl is', async (_name, cluster, user, files) => {
  const { client, kubeconfig, folder } = await connect(cluster, user, {
    token: `${token}\n`,
    plugin,
    review,
    ...files,
  });
  const flags = ['create', '--kubeconfig', kubeconfig, '--raw', reviews, '-f', join(folder, 'review')];
  const { stdout } = await promisify(execFile)(inject('kubectl'), flags);
  expect(await whoIs(client)).toEqual(JSON.parse(stdout).status.userInfo);
});

test('requests that start together run a plugin once', async () => {
  const { client, folder } = await connect({}, { exec }, { plugin });
  await Promise.all(Array.from({ length: 10 }, () => whoIs(client)));
  expect(readFileSync(join(folder, 'plugin.runs'), 'utf8')).toBe('run\n');
});

test.each([
  [{ 'certificate-authority': '' }, { token }, 'UntrustedServer'],
  [{ 'tls-server-name': 'other.example' }, { token }, 'UntrustedServer'],
  [{}, { token: 'hunter2' }, 'ApiRefused'],
  [{}, { token: 'hunter2\nx' }, 'InvalidKubeconfig'],
  [{}, { 'client-certificate-data': 'eA==', 'client-key-data': 'eA==' }, 'UntrustedServer'],
  [{ 'proxy-url': 'ftp://me:hunter2@127.0.0.1' }, { token }, 'InvalidKubeconfig'],
])('a mistake in %j or the user fails with no retry (%#)', async (cluster, user, code) => {
  const { client } = await connect(cluster, user);
  const error = await errorOf(client.request({ path: '/api', onRetry: () => expect.unreachable() }));
  expect(error.code).toBe(code);
  expect(inspect(error, { depth: 9 })).not.toContain('hunter2');
});

function tunnel(socket: Duplex) {
  pipeline(socket, net.connect(port, '127.0.0.1'), socket, () => {});
}

/** Answers each CONNECT with the next status, the last one from then on, and 0 with silence. */
async function httpProxy(...statuses: number[]) {
  const asked: http.IncomingMessage[] = [];
  const proxy = http.createServer().on('connect', (request, socket) => {
    const status = statuses[asked.push(request) - 1] ?? statuses.at(-1);
    if (status !== 0) socket.write(`HTTP/1.1 ${status} X\r\n\r\n`);
    if (status === 200) tunnel(socket);
    else socket.resume();
  });
  const { host } = await listen(proxy);
  return { asked, proxy, ...(await connect({ 'proxy-url': `http://me:hunter2@${host}` })) };
}

test('an HTTP proxy gets its password and not our token, and its tunnels are kept', async () => {
  const warnings = processWarnings();
  const { client, asked } = await httpProxy(502, 200);
  for (let done = 0; done < 5; done++) expect(await whoIs(client)).toMatchObject({ username: 'admin' });
  expect(asked.map(({ url }) => `https://${url}`)).toEqual([server, server]);
  expect(asked[0]?.headers['proxy-authorization']).toBe(`Basic ${btoa('me:hunter2')}`);
  expect(asked[0]?.headers.authorization).toBeUndefined();

  await Promise.all(Array.from({ length: 100 }, () => whoIs(client)));
  expect(asked.length).toBeLessThanOrEqual(33);
  expect(warnings).toEqual([]);
});

test("a proxy's refusal is not put in the API server's mouth", async () => {
  const { client } = await httpProxy(403);
  expect((await errorOf(whoIs(client))).reason).toBe('the proxy answered HTTP 403');
});

test('close ends a request to a proxy that never answers, and its connection', async () => {
  const { client, proxy } = await httpProxy(0);
  const failure = errorOf(whoIs(client));
  const [, socket] = await once(proxy, 'connect');
  client.close();
  const [error] = await Promise.all([failure, once(socket, 'end')]);
  expect(error.code).toBe('Interrupted');
});

test('a proxy that never answers counts as an outage', async () => {
  const { client, proxy } = await httpProxy(0);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const failure = errorOf(client.request({ path: '/api', once: true }));
  await once(proxy, 'connect');
  vi.runOnlyPendingTimers();
  expect(await failure).toMatchObject({
    code: 'Unreachable',
    reason: expect.stringContaining('no connection within'),
  });
});

test("an HTTPS proxy is trusted through the cluster's authority", async () => {
  const key = readFileSync(join(dirname(inject('kubeconfig')), 'certs/apiserver.key'));
  const proxy = https.createServer({ cert: ca, key }).on('connect', (_request, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    tunnel(socket);
  });
  const { host, sockets } = await listen(proxy);
  const { client } = await connect({ 'proxy-url': `https://${host}` });
  expect(await whoIs(client)).toMatchObject({ username: 'admin' });
  expect(sockets).toHaveLength(1);
});

test('a SOCKS proxy is used, and its connection is kept', async () => {
  const { host, sockets } = await listen(
    net.createServer((socket) =>
      socket.once('data', () => {
        socket.write(Buffer.of(5, 0));
        socket.once('data', () => {
          socket.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
          tunnel(socket);
        });
      }),
    ),
  );
  const { client } = await connect({ 'proxy-url': `socks5://${host}` });
  for (let done = 0; done < 3; done++) expect(await whoIs(client)).toMatchObject({ username: 'admin' });
  expect(sockets).toHaveLength(1);
});
