import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTcpServer, type Server } from 'node:net';
import { readAtMost } from '@belay/core';
import { expect, onTestFinished, test } from 'vitest';
import { proxyStatusOf, send } from './client.ts';

async function listen(server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${Object(server.address()).port}`;
}

const get = (url: string, options = {}) =>
  send(
    { url, headers: [], maxRedirects: 0, signal: new AbortController().signal, ...options },
    async ({ status, body }) => [status, (await readAtMost(body, 10))?.toString()],
  );

test('a redirect is followed only when asked, and leaves credentials behind', async () => {
  const other = await listen(
    createServer(({ headers }, response) => response.end(headers.authorization ?? 'none')),
  );
  const host = await listen(
    createServer((_, response) => response.writeHead(302, { location: `http://${other}` }).end()),
  );
  const headers = [['authorization', 'secret']];
  expect(await get(`http://${host}`, { headers })).toEqual([302, '']);
  expect(await get(`http://${host}`, { headers, maxRedirects: 1 })).toEqual([200, 'none']);
});

test('a body over the limit is not returned', async () => {
  const host = await listen(createServer(({ url }, response) => response.end(url)));
  expect(await get(`http://${host}/123456789`)).toEqual([200, '/123456789']);
  expect(await get(`http://${host}/1234567890`)).toEqual([200, undefined]);
});

test('an abort ends a request whose TLS handshake hangs', async () => {
  const stop = new AbortController();
  const host = await listen(createTcpServer(() => stop.abort(new Error('stopped'))));
  await expect(get(`https://${host}`, { signal: stop.signal })).rejects.toThrow('stopped');
});

test.each([
  ['', undefined],
  ['me@', `Basic ${btoa('me:')}`],
  ['me:p%40ss@', `Basic ${btoa('me:p@ss')}`],
])("a proxy gets the login '%s', and its refusal has a status", async (login, expected) => {
  const seen = [];
  const proxy = createServer().on('connect', ({ headers }, socket) => {
    seen.push(headers['proxy-authorization']);
    socket.end('HTTP/1.1 407 No\r\n\r\n');
  });
  const proxyEnv = { HTTPS_PROXY: `http://${login}${await listen(proxy)}` };
  expect(await get('https://registry.invalid', { proxyEnv }).catch(proxyStatusOf)).toBe(407);
  expect(seen).toEqual([expected]);
});

test.each(['socks5', 'socks5h'])('a %s proxy is asked for the host by name', async (scheme) => {
  let asked = '';
  const proxy = createTcpServer((socket) =>
    socket.once('data', () => {
      socket.write(Buffer.of(5, 0));
      socket.once('data', (request) => {
        asked = request.toString('latin1');
        socket.end(Buffer.of(5, 2, 0, 1, 0, 0, 0, 0, 0, 0));
      });
    }),
  );
  const proxyEnv = { HTTPS_PROXY: `${scheme}://${await listen(proxy)}` };
  await expect(get('https://registry.invalid', { proxyEnv })).rejects.toThrow(/not allowed/);
  expect(asked).toContain('registry.invalid');
});
