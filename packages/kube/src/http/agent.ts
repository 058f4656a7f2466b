import http from 'node:http';
import https from 'node:https';
import type { Endpoint } from '../auth/access.ts';
import { checkedProxy } from './proxy.ts';
import type { Trust } from './trust.ts';

/**
 * A pool of keep-alive connections to the endpoint: direct, or through its proxy.
 * An https proxy is checked by `trust`.
 */
export async function agentFor(
  { server, proxy }: Endpoint,
  closed: AbortSignal,
  trust: Trust,
): Promise<http.Agent> {
  if (proxy === undefined) return new (server.startsWith('https:') ? https : http).Agent({ keepAlive: true });
  if (checkedProxy(proxy).protocol.startsWith('http')) {
    const { HttpsProxyAgent } = await import('https-proxy-agent');
    // As in kubectl, an https proxy is trusted on the same terms as the cluster. The signal ends a tunnel
    // that is still being asked for, which the pool does not know of yet.
    const tls = proxy.startsWith('https:') ? trust() : undefined;
    return new HttpsProxyAgent(proxy, { ...tls, keepAlive: true, signal: closed });
  }
  const { SocksProxyAgent } = await import('socks-proxy-agent');
  // Go lets the proxy resolve names under either scheme.
  return new SocksProxyAgent(proxy.replace(/^socks5:/, 'socks5h:'), { keepAlive: true });
}
