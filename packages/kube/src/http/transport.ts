import http, { type ClientRequest, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import { BelayError, formatDuration, onAbort } from '@belay/core';
import type { Credential, Endpoint } from '../auth/access.ts';
import { agentFor } from './agent.ts';
import { hostOf } from './proxy.ts';
import { RequestPermits } from './request-permits.ts';
import { trustFor, type Trust, type TrustOptions } from './trust.ts';

export interface TransportRequest {
  readonly method: string;
  /** With its query, escaped. */
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
  /** Bytes, because Node writes the headers before a string in that string's encoding. */
  readonly body: Buffer | undefined;
  readonly credential: Credential;
  /** Milliseconds without a byte after which the connection counts as dead. */
  readonly silence: number;
  /** A watch holds its connection for long, so it must not take one of the few that requests share. */
  readonly longLived: boolean;
  readonly signal: AbortSignal | undefined;
}

/** For the WebSocket library, which makes its own request. */
export interface WebSocketRequest {
  readonly url: string;
  readonly options: Omit<https.RequestOptions, 'checkServerIdentity' | 'agent'> & {
    readonly agent: http.Agent;
  };
}

interface Pool {
  readonly agent: http.Agent;
  readonly trust: Trust;
}

/** For the connection, a proxy's tunnel and the TLS handshake together. */
const connectTimeout = 10_000;

/** Keep-alive connections to one server. It knows HTTP and TLS, and nothing of Kubernetes. */
export class Transport {
  readonly #endpoint: Endpoint;
  readonly #url: URL;
  readonly #closed: AbortSignal;
  // An agent's own queue would hold an aborted request until its turn, and send the rest after a close.
  readonly #permits = new RequestPermits();
  #pool: Promise<Pool> | undefined;

  /** `closed` ends every request and connection. */
  constructor(endpoint: Endpoint, closed: AbortSignal) {
    this.#endpoint = endpoint;
    this.#url = new URL(endpoint.server);
    this.#closed = closed;
    onAbort(closed, () => void this.#pool?.then(({ agent }) => dropIdle(agent)).catch(() => {}));
  }

  /** Resolves when the response's headers are in. The caller reads or destroys its body. */
  async open(outgoing: TransportRequest): Promise<IncomingMessage> {
    const pool = await (this.#pool ??= this.#openPool());
    const signals = [outgoing.signal, this.#closed];
    const release = outgoing.longLived ? () => {} : await this.#permits.acquire(outgoing.path, signals);
    try {
      for (const signal of signals) signal?.throwIfAborted();
      return await this.#complete(this.#request(pool, outgoing).once('close', release), pool.agent, outgoing);
    } catch (error) {
      release();
      throw error;
    }
  }

  async webSocketRequest(
    outgoing: Pick<TransportRequest, 'path' | 'headers' | 'credential'>,
  ): Promise<WebSocketRequest> {
    const { agent, trust } = await (this.#pool ??= this.#openPool());
    const options = { ...this.#tls(trust, outgoing.credential), agent, headers: outgoing.headers };
    return { url: this.#endpoint.server + outgoing.path, options };
  }

  async #openPool(): Promise<Pool> {
    const trust = await trustFor(this.#endpoint);
    return { trust, agent: await agentFor(this.#endpoint, this.#closed, trust) };
  }

  #request({ agent, trust }: Pool, { method, path, headers, credential }: TransportRequest): ClientRequest {
    const { protocol, port, pathname } = this.#url;
    return (protocol === 'https:' ? https : http).request({
      agent,
      protocol,
      host: hostOf(this.#url),
      port,
      path: pathname.replace(/\/$/, '') + path,
      method,
      headers,
      ...this.#tls(trust, credential),
    });
  }

  #tls(trust: Trust, credential: Credential): https.RequestOptions & TrustOptions {
    const name = this.#endpoint.serverName ?? hostOf(this.#url);
    return {
      ...trust(credential),
      servername: isIP(name) === 0 ? name : '',
      checkServerIdentity: (_host, certificate) => checkServerIdentity(name, certificate),
    };
  }

  #complete(request: ClientRequest, agent: http.Agent, outgoing: TransportRequest): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      let response: IncomingMessage | undefined;
      const fail = (error: Error): void => {
        finish();
        (response ?? request).destroy(error);
        reject(error);
      };
      const stopListening = onAbort([outgoing.signal, this.#closed], () => fail(new Error('aborted')));
      const connecting = setTimeout(
        () => fail(new Error(`no connection within ${formatDuration(connectTimeout)}`)),
        connectTimeout,
      );
      const connected = (): void => clearTimeout(connecting);
      const finish = (): void => {
        connected();
        stopListening();
      };

      request.on('socket', (socket) => {
        if (this.#url.protocol === 'https:' && !request.reusedSocket) socket.once('secureConnect', connected);
        else if (socket.connecting) socket.once('connect', connected);
        else connected();
      });
      request.on('proxyConnect', ({ statusCode }: { statusCode: number }) => {
        if (statusCode !== 200) fail(tunnelRefused(statusCode));
      });
      request.setTimeout(outgoing.silence, () => {
        // Whatever dropped this connection silently has probably dropped the idle ones too.
        dropIdle(agent);
        fail(new Error(`silent for ${formatDuration(outgoing.silence)}`));
      });
      request.on('response', (message) => resolve((response = message)));
      request.on('error', reject).on('close', finish).end(outgoing.body);
    });
  }
}

function dropIdle({ freeSockets }: http.Agent): void {
  for (const socket of Object.values(freeSockets).flat()) socket?.destroy();
}

/** A proxy's answer is not the API server's: a 5xx from it is an outage, and anything else is final. */
function tunnelRefused(status: number): Error {
  const reason = `the proxy answered HTTP ${status}`;
  if (status >= 500 || status === 429) return new Error(reason);
  return new BelayError('InvalidKubeconfig', reason, {
    remedy: 'Check proxy-url in the kubeconfig, or HTTPS_PROXY and NO_PROXY, and the password in it.',
  });
}
