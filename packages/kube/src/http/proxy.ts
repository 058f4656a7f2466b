import { BlockList, isIP } from 'node:net';
import { BelayError } from '@belay/core';
import type { Environment } from '../auth/access.ts';

/** The proxy that kubectl would take from the environment. `NO_PROXY` may hold CIDR ranges. */
export function proxyFor(server: URL, env: Environment): string | undefined {
  const secure = server.protocol === 'https:';
  const proxy = secure ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  if (!proxy) return undefined;
  const host = hostOf(server);
  const port = server.port || (secure ? '443' : '80');
  const exceptions = ['127.0.0.0/8', '::1', ...(env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',')];
  if (host === 'localhost' || exceptions.some((entry) => covers(entry.trim(), host, port))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

export function checkedProxy(proxy: string): URL {
  if (URL.canParse(proxy) && /^(https?|socks5h?):/.test(proxy)) return new URL(proxy);
  throw new BelayError('InvalidKubeconfig', 'the proxy is not an http, https or socks5 address', {
    remedy: 'Check proxy-url in the kubeconfig, and HTTPS_PROXY.',
  });
}

/** Without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [address = '', bits] = entry.split('/');
  if (isIP(address) !== 0) return inRange(host, address, bits);
  const [, name = entry, onlyPort = port] = /^\[?(.*?)\]?:(\d+)$/.exec(entry) ?? [];
  if (name === '' || onlyPort !== port) return false;
  if (isIP(host) !== 0) return inRange(host, name, undefined);
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function inRange(host: string, address: string, bits: string | undefined): boolean {
  const [family, width] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const prefix = bits === undefined ? width : Number.parseInt(bits, 10);
  if (isIP(host) !== isIP(address) || !(prefix >= 0 && prefix <= width)) return false;
  const range = new BlockList();
  range.addSubnet(address, prefix, family);
  return range.check(host, family);
}
