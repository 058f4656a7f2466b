import http, { type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import { BelayError, formatDuration } from '@belay/core';
import type { Credential, Endpoint } from './access.ts';
import { hostOf } from './proxy.ts';

export interface Exchange {
  readonly method: string;
  /** With its query, escaped. */
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
  readonly body: string | undefined;
  readonly credential: Credential;
  /** Milliseconds without a byte after which the connection counts as dead. */
  readonly silence: number;
  /** A watch holds its connection for long, so it must not take one of the few that requests share. */
  readonly longLived: boolean;
  readonly signal: AbortSignal | undefined;
}

const requestConnections = 32;
const connectTimeout = 10_000;

/** Keep-alive connections to one server. It knows HTTP and TLS, and nothing of Kubernetes. */
export class Transport {
  readonly #endpoint: Endpoint;
  readonly #url: URL;
  #agents: Promise<[requests: http.Agent, watches: http.Agent]> | undefined;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.#url = new URL(endpoint.server);
  }

  /** Resolves when the response's headers are in. The caller reads or destroys its body. */
  async open(exchange: Exchange): Promise<IncomingMessage> {
    this.#agents ??= Promise.all([this.#agent(requestConnections), this.#agent(Infinity)]);
    const [requests, watches] = await this.#agents;
    const { method, headers, credential, signal } = exchange;
    const { ca, insecure, serverName } = this.#endpoint;
    const host = hostOf(this.#url);
    const name = serverName ?? host;
    const request = (this.#url.protocol === 'https:' ? https : http).request({
      agent: exchange.longLived ? watches : requests,
      host,
      port: this.#url.port,
      path: this.#url.pathname.replace(/\/$/, '') + exchange.path,
      method,
      headers,
      signal,
      ca,
      cert: credential.cert,
      key: credential.key,
      rejectUnauthorized: !insecure,
      servername: isIP(name) === 0 ? name : '',
      checkServerIdentity: (_host, certificate) => checkServerIdentity(name, certificate),
    });
    return new Promise((resolve, reject) => {
      let response: IncomingMessage | undefined;
      const giveUp = (what: string): void => void (response ?? request).destroy(new Error(what));
      request.on('error', reject);
      request.on('response', (message) => resolve((response = message)));
      request.setTimeout(exchange.silence, () => giveUp(`silent for ${formatDuration(exchange.silence)}`));
      request.on('socket', (socket) => {
        if (!socket.connecting) return;
        const timer = setTimeout(
          () => giveUp(`no connection within ${formatDuration(connectTimeout)}`),
          connectTimeout,
        );
        socket.once('connect', () => clearTimeout(timer)).once('close', () => clearTimeout(timer));
      });
      request.end(exchange.body);
    });
  }

  close(): void {
    void this.#agents?.then(
      (agents) => agents.forEach((agent) => agent.destroy()),
      () => {},
    );
  }

  async #agent(maxSockets: number): Promise<http.Agent> {
    const options = { keepAlive: true, maxSockets };
    const { proxy } = this.#endpoint;
    if (proxy === undefined) return new (this.#url.protocol === 'https:' ? https : http).Agent(options);
    if (!URL.canParse(proxy) || !/^(https?|socks5h?):/.test(proxy)) {
      throw new BelayError('InvalidKubeconfig', 'the proxy is not an http, https or socks5 address', {
        remedy: 'Check proxy-url in the kubeconfig, and HTTPS_PROXY.',
      });
    }
    if (proxy.startsWith('http'))
      return new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, options);
    // Go lets the proxy resolve names under either scheme.
    return new (await import('socks-proxy-agent')).SocksProxyAgent(
      proxy.replace(/^socks5:/, 'socks5h:'),
      options,
    );
  }
}
