import { expect, test } from 'vitest';
import { proxyFor } from './proxy.ts';

test.each([
  ['https://k.example', { HTTPS_PROXY: 'http://a', https_proxy: 'http://b' }, 'http://a'],
  ['https://k.example', { https_proxy: 'b:3128' }, 'http://b:3128'],
  ['https://k.example', { HTTP_PROXY: 'http://a' }, undefined],
  ['http://k.example', { http_proxy: 'socks5://a', HTTPS_PROXY: 'http://b' }, 'socks5://a'],
  ['https://k.example', { HTTPS_PROXY: 'http://a', no_proxy: 'k.example' }, undefined],
])('%s with %j goes through %s', (server, env, proxy) => {
  expect(proxyFor(new URL(server), env)).toBe(proxy);
});

test.each([
  ['localhost:6443', '', true],
  ['127.8.0.1', '', true],
  ['[::1]:6443', '', true],
  ['k.example', '', false],
  ['k.example', '*', true],
  ['k.example', 'other, K.Example ,', true],
  ['api.k.example', 'k.example', true],
  ['ok.example', 'k.example', false],
  ['api.k.example', '.k.example', true],
  ['api.k.example', '*.k.example', true],
  ['k.example', '.k.example', false],
  ['k.example', 'k.example:443', true],
  ['k.example:6443', 'k.example:443', false],
  ['192.0.2.7', '192.0.2.7', true],
  ['192.0.2.7:6443', '192.0.2.7:6443', true],
  ['192.0.2.7', '192.0.2.0/24', true],
  ['192.0.2.7', '192.0.2.8/29', false],
  ['192.0.2.7', '192.0.2.0/99,::/0', false],
  ['192.0.2.7', '2.7', false],
  ['[2001:db8::1]', '2001:db8::/32', true],
  ['[2001:db8::1]:6443', '[2001:db8:0::1]:6443', true],
])('%s under NO_PROXY=%j is direct: %s', (host, NO_PROXY, direct) => {
  expect(proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: 'http://a', NO_PROXY }) === undefined).toBe(
    direct,
  );
});
