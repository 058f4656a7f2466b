// The HTTP client for servers other than the API server: registries, artifact downloads and HTTP steps.
// It is an entry point of its own, and loads undici at the first request.
import type { Readable } from 'node:stream';
import type { SecureContextOptions } from 'node:tls';
import { messageOf, unlessAborted } from '@belay/core';
import type { Dispatcher } from 'undici';
import type { Environment } from '../auth/access.ts';
import { checkedProxy, proxyFor } from '../http/proxy.ts';

export interface WebRequest {
  readonly url: string | URL;
  readonly method?: string | undefined;
  readonly headers: readonly (readonly [string, string])[];
  readonly body?: string | Buffer | Readable | undefined;
  /** A client certificate and its key, in PEM. */
  readonly identity?: { readonly cert: string; readonly key: string } | undefined;
  /** Accept any certificate. Otherwise Node's authorities are trusted, with those of `NODE_EXTRA_CA_CERTS`. */
  readonly insecure?: boolean | undefined;
  /** Texts in PEM, whose certificates are trusted too. The system's store then takes the place of Node's. */
  readonly authorities?: readonly string[] | undefined;
  /** Credentials and cookies do not follow a redirect to another origin. With 0, the redirect is the response. */
  readonly maxRedirects: number;
  /** Take the proxy from these variables by kubectl's rules. Otherwise undici takes it from `process.env`. */
  readonly proxyEnv?: Environment | undefined;
  /** Milliseconds without a byte after which the request fails: five minutes unless given, and 0 for no limit. */
  readonly idleTimeout?: number | undefined;
  readonly signal: AbortSignal;
}

export interface WebResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly body: Readable;
}

/** One request on connections of its own, which close when `read` ends. A network error is thrown as it is. */
export async function send<T>(request: WebRequest, read: (response: WebResponse) => Promise<T>): Promise<T> {
  const { url, method = 'GET', body, maxRedirects, idleTimeout, signal } = request;
  const undici = await import('undici');
  const agent = agentFor(request, await trustOf(request), undici);
  try {
    const sending = undici.request(url, {
      method,
      // Node writes headers as Latin-1.
      headers: request.headers.flatMap(([name, value]) => [name, Buffer.from(value).toString('latin1')]),
      body,
      signal,
      headersTimeout: idleTimeout,
      bodyTimeout: idleTimeout,
      dispatcher: agent.compose(undici.interceptors.redirect({ maxRedirections: maxRedirects })),
    });
    // undici notices an abort only once it has connected.
    const response = await unlessAborted(sending, signal);
    return await read({
      ...response,
      status: response.statusCode,
      body: response.body.on('error', () => {}),
    });
  } finally {
    await agent.destroy();
  }
}

/** The status with which a proxy refused a tunnel, if that is the error. undici gives it only in its message. */
export function proxyStatusOf(error: unknown): number | undefined {
  return Number(/^Proxy response \((\d+)\)/.exec(messageOf(error))?.[1]) || undefined;
}

async function trustOf({ authorities = [] }: WebRequest): Promise<SecureContextOptions> {
  if (authorities.length === 0) return {};
  const { certificatesIn, systemAuthorities } = await import('../http/system-store.ts');
  const { SSL_CERT_FILE: file, SSL_CERT_DIR: folders, NODE_EXTRA_CA_CERTS: extraFile } = process.env;
  const system = await systemAuthorities({ file, folders, extraFile });
  // Go trusts whatever it is given, so an authority need not be a root.
  return { ca: [...system, ...authorities.flatMap(certificatesIn)], allowPartialTrustChain: true };
}

function agentFor(
  { url, insecure, identity, proxyEnv }: WebRequest,
  trust: SecureContextOptions,
  undici: typeof import('undici'),
): Dispatcher {
  const tls = { rejectUnauthorized: !insecure, ...identity, ...trust };
  if (proxyEnv === undefined) return new undici.EnvHttpProxyAgent({ connect: tls, requestTls: tls });
  const address = proxyFor(new URL(url), proxyEnv);
  if (address === undefined) return new undici.Agent({ connect: tls });
  const proxy = checkedProxy(address);
  const tunnel = { requestTls: tls, connections: 1 };
  if (proxy.protocol.startsWith('socks'))
    return new undici.Socks5ProxyAgent(address.replace(/^socks5h:/, 'socks5:'), tunnel);
  // undici itself would send no login that lacks a password.
  const login = decodeURIComponent(`${proxy.username}:${proxy.password}`);
  const token = login === ':' ? undefined : `Basic ${Buffer.from(login).toString('base64')}`;
  return new undici.ProxyAgent({ ...tunnel, uri: address, token });
}
