import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runHttpStep } from './step.ts';

test('a timeoutSeconds of more than five minutes is honoured', async () => {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  onTestFinished(() => server.close().closeAllConnections());
  const http = { url: `http://127.0.0.1:${Object(server.address()).port}`, headers: [], timeoutSeconds: 900 };
  const result = runHttpStep(http, { workflow: {}, signal: new AbortController().signal }).catch(String);
  const [, response] = await once(server, 'request');
  vi.advanceTimersByTime(600_000);
  response.end('done');
  expect(await result).toEqual({ phase: 'Succeeded', result: 'done' });
});

async function portOf(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

test.for([
  [[], 'belay'],
  [[{ name: 'User-agent', value: 'mine' }], 'mine'],
])('with the headers %j, the User-Agent is %s', async ([headers, result]) => {
  const port = await portOf(
    createServer((request, response) => response.end(request.headersDistinct['user-agent']?.join())),
  );
  const context = { workflow: {}, signal: new AbortController().signal };
  expect(await runHttpStep({ url: `http://127.0.0.1:${port}`, headers }, context)).toMatchObject({ result });
});

test("a server is trusted if the namespace's Secret has its authority", async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'belay-http-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=own -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', request.split(' '), { cwd, stdio: 'ignore' });
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(cwd, name)));
  const port = await portOf(createTlsServer({ key, cert }, (_, response) => response.end('hello')));
  const runWith = (find) =>
    runHttpStep(
      { url: `https://127.0.0.1:${port}`, headers: [] },
      {
        workflow: { namespace: 'team' },
        signal: new AbortController().signal,
        client: { discovery: { resolveKind: async () => ({}) }, find },
      },
    );

  const find = vi.fn(async () => ({ data: { notes: btoa('no PEM'), 'any.pem': cert.toString('base64') } }));
  expect(await runWith(find)).toEqual({ phase: 'Succeeded', result: 'hello' });
  expect(find.mock.lastCall[0]).toMatchObject({
    namespace: 'team',
    name: 'argo-workflows-agent-ca-certificates',
  });
  await expect(runWith(async () => undefined)).rejects.toThrow('self-signed');
  await expect(runWith(() => Promise.reject(new Error('forbidden')))).rejects.toThrow('self-signed');
});
