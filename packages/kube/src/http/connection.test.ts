import { once } from 'node:events';
import { gzipSync } from 'node:zlib';
import { BelayError } from '@belay/core';
import { expect, test, vi } from 'vitest';
import { ApiError } from '../index.ts';
import {
  configMaps,
  errorOf,
  json,
  processWarnings,
  reset,
  silence,
  standIn,
  type Answer,
} from '../stand-in.fixture.ts';

const path = '/x';
const ok = json(200, { ok: true });
const target = { resource: configMaps, namespace: 'a', name: 'b' };
const eventually = (check: () => void) => vi.waitFor(check, { timeout: 60_000, interval: 5 });
const text =
  (status: number, body: string, type = 'text/html'): Answer =>
  (response) =>
    response.writeHead(status, { 'content-type': type }).end(body);

test('requests in turn share one connection', async () => {
  const { client, sockets } = await standIn([ok, json(404), ok]);
  for (let done = 0; done < 50; done++) await client.request({ path }).catch(() => {});
  expect(sockets).toHaveLength(1);
});

test('5,000 requests at once on one signal share 32 connections, and Node has no complaint', async () => {
  const warnings = processWarnings();
  const { client, sockets } = await standIn([...Array(100).fill(json(503)), ok]);
  const { signal } = new AbortController();
  const replies = await Promise.all(Array.from({ length: 5000 }, () => client.request({ path, signal })));
  expect(replies).toEqual(Array(5000).fill({ ok: true }));
  expect(sockets.length).toBeLessThanOrEqual(32);
  expect(warnings).toEqual([]);
});

test.each<[string, Answer, string]>([
  ['429', json(429), 'HTTP 429'],
  ['500', json(500, { reason: 'InternalError', message: 'etcd leader changed' }), 'etcd leader changed'],
  ["a gateway's page", text(502, 'Bad Gateway'), 'Bad Gateway'],
  ["a gateway's page that claims to be JSON", text(503, 'no upstream', 'application/json'), 'HTTP 503'],
  ['a reset', reset, 'cannot reach'],
  ['silence', silence, 'silent for'],
  [
    'half a body',
    (response) => response.writeHead(200, { 'content-length': 99 }).write('{"a', () => response.destroy()),
    'cannot reach',
  ],
])('%s is reported and tried again', async (name, fault, report) => {
  const { client } = await standIn([fault, fault, ok]);
  const reports: string[] = [];
  const onRetry = (error: Error) => reports.push(error.message);
  expect(await client.request({ path, onRetry, silence: name === 'silence' ? 200 : undefined })).toEqual({
    ok: true,
  });
  expect(reports.slice(0, 2)).toEqual(Array(2).fill(expect.stringContaining(report)));
});

test('after silence, no other old connection is trusted', async () => {
  const { client, sockets } = await standIn([...Array(8).fill(ok), silence]);
  await Promise.all(Array.from({ length: 8 }, () => client.request({ path })));
  expect((await errorOf(client.request({ path, once: true, silence: 50 }))).code).toBe('Unreachable');
  await eventually(() => expect(sockets.filter(({ destroyed }) => !destroyed)).toEqual([]));
});

test.each([
  ['7', 7000, 7000],
  ['Fri, 01 Jan 2100 00:00:00 GMT', 1e9, Infinity],
  ['soon', 0, 0],
])('Retry-After: %s', async (header, least, most) => {
  const { client } = await standIn([json(429, {}, { 'retry-after': header })]);
  const error = await errorOf(client.request({ path, once: true }));
  const asked = error instanceof ApiError ? (error.retryAfter ?? 0) : NaN;
  expect(asked).toBeGreaterThanOrEqual(least);
  expect(asked).toBeLessThanOrEqual(most);
});

test.each([400, 403, 404, 409, 422])('%d is final', async (status) => {
  const { client, requests } = await standIn([json(status), ok]);
  expect(await errorOf(client.request({ path }))).toMatchObject({ code: 'ApiRefused', status });
  expect(requests).toHaveLength(1);
});

test('a compressed reply and its warnings are read', async () => {
  const warning = ['299 - "a \\"b\\", c"', Buffer.from('299 - "é"').toString('latin1')];
  const { client } = await standIn([
    (response) =>
      response
        .writeHead(200, { 'content-type': 'application/json', 'content-encoding': 'gzip', warning })
        .end(gzipSync('{"n":9007199254740993}')),
  ]);
  const warnings: string[] = [];
  expect(await client.request({ path, onWarning: (said) => warnings.push(said) })).toEqual({
    n: 9007199254740993n,
  });
  expect(warnings).toEqual(['a "b", c', 'é']);
});

test('broken JSON is not quoted', async () => {
  const { client } = await standIn([text(200, '{"data": hunter2', 'application/json')]);
  expect((await errorOf(client.get(target))).reason).toBe('the server sent broken JSON');
});

test('requests that meet 401 together renew the credential once, and a second 401 is final', async () => {
  let issued = 0;
  let accepted = 'token 2';
  const { client } = await standIn(
    [(response, request) => json(request.headers.authorization === accepted ? 200 : 401)(response, request)],
    { obtainCredential: async () => ({ authorization: `token ${++issued}` }) },
  );
  await Promise.all(Array.from({ length: 100 }, () => client.request({ path })));
  expect(issued).toBe(2);
  accepted = 'none';
  expect(await errorOf(client.request({ path }))).toMatchObject({ status: 401 });
  expect(issued).toBe(3);
});

test('a credential that cannot be renewed serves until it is refused', async () => {
  const obtainCredential = vi
    .fn()
    .mockResolvedValueOnce({ authorization: 'old', renewAt: 0 })
    .mockRejectedValue(new BelayError('CredentialsFailed', 'no'));
  const { client, requests } = await standIn([ok, ok, json(401)], { obtainCredential });
  await client.request({ path });
  await client.request({ path });
  expect((await errorOf(client.request({ path }))).code).toBe('CredentialsFailed');
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(['old', 'old', 'old']);
});

test('an aborted request leaves the queue at once, and close sends none of the rest', async () => {
  const { client, requests, sockets } = await standIn([silence]);
  const writes = Array.from({ length: 100 }, () =>
    errorOf(client.request({ path, method: 'POST', body: {} })),
  );
  const stop = new AbortController();
  const queued = errorOf(client.request({ path, signal: stop.signal }));
  await eventually(() => expect(requests).toHaveLength(32));
  stop.abort(new BelayError('TimedOut', 'late'));
  expect((await queued).code).toBe('TimedOut');

  const closings = sockets.map((socket) => once(socket, 'close').catch(() => {}));
  client.close();
  expect(new Set((await Promise.all(writes)).map(({ code }) => code))).toEqual(new Set(['Interrupted']));
  await Promise.all(closings);
  expect(requests).toHaveLength(32);
});

test('close cuts short the pause before a retry', async () => {
  const { client, requests } = await standIn([json(429, {}, { 'retry-after': '3600' })]);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const onRetry = () => setImmediate(() => client.close());
  const error = await errorOf(client.request({ path, onRetry })).finally(() => vi.useRealTimers());
  expect([error.code, requests.length]).toEqual(['Interrupted', 1]);
});

test("a gateway's 404 is not taken for a missing object", async () => {
  const { client } = await standIn([text(404, 'default backend - 404')]);
  expect((await errorOf(client.find(target))).code).toBe('ApiRefused');
  expect((await errorOf(client.delete(target))).code).toBe('ApiRefused');
});

test("a gateway's 503 for everything is not taken for an unavailable group", async () => {
  const resources = [{ name: 'configmaps', kind: 'ConfigMap', namespaced: true }];
  const { client } = await standIn([...Array(6).fill(json(503)), json(200, { resources })]);
  expect((await client.discovery.resolveKind('v1', 'ConfigMap', { retryMissesFor: 0 })).plural).toBe(
    'configmaps',
  );
});
