// Only what a real registry on its own cannot be made to do: e2e/src/tests/controller/registry.system.test.ts has the rest.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { messageOf } from '@belay/core';
import { expect, onTestFinished, test } from 'vitest';
import type { RegistryLogin } from './logins.ts';
import { lookUp } from './look-up.ts';
import { parseReference } from './reference.ts';
import { resolveSafely } from './http.ts';

const config = JSON.stringify({ config: { Entrypoint: ['/app'], Cmd: null } });
const manifest = JSON.stringify({
  config: { digest: `sha256:${createHash('sha256').update(config).digest('hex')}` },
});
const command = { entrypoint: ['/app'], cmd: [] };
const login = { username: 'me', password: 'hunter2', identityToken: undefined, registryToken: undefined };

type Handler = (request: IncomingMessage, response: ServerResponse) => unknown;

async function serve(handle: Handler) {
  const seen: { url: string | undefined; authorization: string | undefined; body: string }[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      seen.push({ url: request.url, authorization: request.headers.authorization, body });
      handle(request, response);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { server, seen, host: `127.0.0.1:${Object(server.address()).port}` };
}

const image: Handler = ({ url }, response) => response.end(url?.includes('/blobs/') ? config : manifest);
const guarded =
  (realm: string, handle = image): Handler =>
  (request, response) =>
    request.headers.authorization === 'Bearer granted'
      ? handle(request, response)
      : response
          .writeHead(401, { 'www-authenticate': `Bearer realm="http://${realm}/token",service="r"` })
          .end();
const blobsAt =
  (location: string): Handler =>
  (request, response) =>
    request.url?.includes('/blobs/') ? response.writeHead(307, { location }).end() : image(request, response);

function ask(host: string, logins: RegistryLogin[] = [], options = {}) {
  const reference = parseReference(`${host}/team/app`);
  const platform = { os: 'linux', architecture: 'amd64' };
  return lookUp(
    { reference, platform, logins },
    { env: {}, signal: new AbortController().signal, ...options },
  );
}

const wish = 'scope=repository%3Ateam%2Fapp%3Apull&service=r';

test.each([
  ['no login', [], { url: `/token?${wish}`, authorization: undefined, body: '' }],
  ['a password', [login], { url: `/token?${wish}`, authorization: `Basic ${btoa('me:hunter2')}`, body: '' }],
  [
    'an identity token',
    [{ ...login, identityToken: 'me' }],
    {
      url: '/token',
      authorization: undefined,
      body: `${wish}&grant_type=refresh_token&refresh_token=me&client_id=belay`,
    },
  ],
])('gets one Bearer token with %s', async (_, logins, request) => {
  const realm = await serve((__, response) => response.end('{"access_token": "granted"}'));
  expect(await ask((await serve(guarded(realm.host))).host, logins)).toEqual(command);
  expect(realm.seen).toEqual([request]);
});

test('sends a registry token as it is', async () => {
  const realm = await serve(image);
  const { host } = await serve(guarded(realm.host));
  expect(await ask(host, [{ ...login, registryToken: 'granted' }])).toEqual(command);
  expect(realm.seen).toEqual([]);
});

test('follows a blob to another origin without its credentials', async () => {
  const store = await serve((_, response) => response.end(config));
  const realm = await serve((_, response) => response.end('{"token": "granted"}'));
  const { host } = await serve(guarded(realm.host, blobsAt(`http://${store.host}/signed?key=k`)));
  expect(await ask(host, [login])).toEqual(command);
  expect(store.seen).toEqual([{ url: '/signed?key=k', authorization: undefined, body: '' }]);
});

test('does not meet a challenge from where a redirect led', async () => {
  const realm = await serve(image);
  const store = await serve(guarded(realm.host));
  const { host } = await serve(blobsAt(`http://${store.host}/signed?key=k`));
  expect(await ask(host, [login]).catch(messageOf)).toBe(`${store.host} refused the credentials (HTTP 401)`);
  expect(realm.seen).toEqual([]);
});

test.each<[string, Handler]>([
  [
    'refused the credentials (HTTP 403)',
    (_, response) => response.writeHead(403).end('bad password hunter2'),
  ],
  ['did not answer with a JSON object', (_, response) => response.end('{"token": hunter2')],
  ['gave no token', (_, response) => response.end('{}')],
  ['sent more than the limit of 4 MiB', (_, response) => response.end(' '.repeat(5 * 2 ** 20))],
  ['redirects more than 5 times', (_, response) => response.writeHead(302, { location: '/again' }).end()],
])('says only that a server %s', async (complaint, handle) => {
  const realm = await serve(handle);
  const { host } = await serve(guarded(realm.host));
  expect(await ask(host, [login]).catch(messageOf)).toBe(`${realm.host} ${complaint}`);
});

test('refuses a blob that does not match its digest', async () => {
  const { host } = await serve((_, response) => response.end(manifest));
  await expect(ask(host)).rejects.toThrow('does not match its digest');
});

test.each(['before', 'during'])(
  'gives up, for all logins, on a server that falls silent %s its answer',
  async (when) => {
    const limit = new AbortController();
    const { host, seen } = await serve((_, response) =>
      when === 'before' ? limit.abort() : response.write('{', () => setImmediate(() => limit.abort())),
    );
    await expect(ask(host, [login, login], { signal: limit.signal })).rejects.toThrow('no answer in time');
    expect(seen).toHaveLength(1);
  },
);

test('goes through HTTPS_PROXY, never in plain HTTP, and not for loopback', async () => {
  const proxy = await serve(image);
  const tunnels: unknown[] = [];
  proxy.server.on('connect', ({ url }, socket) => {
    tunnels.push(url);
    socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
  });
  const env = { HTTPS_PROXY: proxy.host, HTTP_PROXY: proxy.host };
  await expect(ask('registry.invalid', [login], { env })).rejects.toThrow('HTTP 502');
  expect(await ask((await serve(image)).host, [], { env })).toEqual(command);
  expect([tunnels, proxy.seen]).toEqual([['registry.invalid:443'], []]);
});

test.each([
  'http://store.example/a',
  'file:///a',
  'https://localhost/a',
  'https://127.1/a',
  'https://[::ffff:127.0.0.1]/a',
  'https://169.254.0.7/a',
  'https://[fe80::1]/a',
])('a registry elsewhere may not refer to %s', (address) => {
  expect(() => resolveSafely(new URL('https://registry.example'), address)).toThrow('unsafe');
});
