import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { RateLimit } from '@belay/kube';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createMetrics } from './metrics/metrics.ts';
import { parseOptions } from './options.ts';
import { serve } from './serve.ts';

async function start(...flags: string[]) {
  const state = { isReady: false, log: '' };
  const metrics = createMetrics({
    rateLimit: new RateLimit(1),
    controller: () => undefined,
    timeToLive: () => undefined,
  });
  const server = await serve(parseOptions(['--port=0', ...flags]), {
    // No request of these tests gets as far as Kubernetes.
    endpoint: { server: 'https://cluster.invalid' },
    log: pino({}, { write: (line) => void (state.log += line) }),
    metrics,
    settings: () => undefined,
    isReady: () => state.isReady,
  });
  onTestFinished(() => server.close());
  const port = server.addresses()[0]?.port ?? 0;
  const get = (path: string, headers = {}) => fetch(`http://127.0.0.1:${port}${path}`, { headers });
  const logs = (text: string) => vi.waitFor(() => expect(state.log).toContain(text), { timeout: 60_000 });
  return { state, port, get, logs };
}

/** A TLS Secret as a kubelet mounts it: each version is a folder, and one link leads to the current one. */
function mountSecret() {
  const folder = mkdtempSync(join(tmpdir(), 'belay-tls-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const issue = (name: string, { spoilKey = false } = {}) => {
    const cwd = join(folder, name);
    mkdirSync(cwd);
    const args = `req -x509 -newkey ed25519 -nodes -subj /CN=${name} -out tls.crt -keyout tls.key`;
    execFileSync('openssl', args.split(' '), { cwd, stdio: 'pipe' });
    if (spoilKey) writeFileSync(join(cwd, 'tls.key'), 'not a key');
    symlinkSync(name, join(folder, 'next'));
    renameSync(join(folder, 'next'), join(folder, 'data'));
  };
  return { issue, flags: [`--tls-cert=${folder}/data/tls.crt`, `--tls-key=${folder}/data/tls.key`] };
}

async function commonNameAt(port: number) {
  const socket = connect({ host: '127.0.0.1', port, rejectUnauthorized: false });
  await once(socket, 'secureConnect');
  return socket.end().getPeerCertificate().subject.CN;
}

test('it is healthy from the start, and ready only while the controller is', async () => {
  const { state, get } = await start();
  const statuses = async () => [(await get('/healthz')).status, (await get('/readyz')).status];
  expect(await statuses()).toEqual([200, 503]);
  state.isReady = true;
  expect(await statuses()).toEqual([200, 200]);
});

test('the API needs a token, and answers 503 until the settings have been read', async () => {
  const { get } = await start();
  expect((await get('/api/v1/info')).status).toBe(401);
  expect((await get('/api/v1/info', { authorization: 'Bearer any' })).status).toBe(503);
});

test("metrics need no token, and come in Prometheus's format", async () => {
  const { get } = await start();
  const response = await get('/metrics');
  expect(response.headers.get('content-type')).toContain('version=0.0.4');
  expect(await response.text()).toContain('belay_leader 0');
});

test('a port that is in use is a usage error', async () => {
  const { port } = await start();
  await expect(start(`--port=${port}`)).rejects.toMatchObject({
    code: 'Usage',
    remedy: 'Choose another --port or --host.',
  });
});

test('a key that cannot be used at the start is a usage error', async () => {
  const { issue, flags } = mountSecret();
  issue('spoilt', { spoilKey: true });
  await expect(start(...flags)).rejects.toMatchObject({
    code: 'Usage',
    message: expect.stringContaining('cannot serve TLS'),
  });
});

test('it keeps its certificate through a bad renewal, and serves a good one without a restart', async () => {
  const { issue, flags } = mountSecret();
  issue('first');
  const { port, logs } = await start(...flags);
  await logs(`listening at https://127.0.0.1:${port}`);
  expect(await commonNameAt(port)).toBe('first');
  issue('spoilt', { spoilKey: true });
  await logs('keeping the old certificate');
  expect(await commonNameAt(port)).toBe('first');
  issue('second');
  await logs('serving the renewed certificate');
  expect(await commonNameAt(port)).toBe('second');
});
