import http from 'node:http';
import https from 'node:https';
import { pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { loadAccess } from '@belay/kube';
import { writeKubeconfig } from './kubeconfig.ts';
import { listenOnLoopback } from './loopback.ts';

/** `drop` closes the client's connection. After `intercept` the client gets no answer but one that the hook sends. */
type HookResult = 'drop' | 'intercept' | undefined;

type Hook = (
  request: http.IncomingMessage,
  more: { readonly body: Buffer; readonly response: http.ServerResponse },
) => HookResult | Promise<HookResult>;

export interface ApiProxyOptions {
  /** Called before the API server sees the request. It may change the headers. */
  readonly beforeRequest?: Hook;
  /** Called once the API server has carried the request out, before the client sees the reply. */
  readonly beforeReply?: Hook;
  /** By default each request has a connection of its own, so that `drop` cannot look like an idle one that was closed. */
  readonly keepAlive?: boolean;
  /** Serve HTTPS with these settings. */
  readonly tls?: https.ServerOptions;
}

export interface ApiProxy extends Disposable {
  readonly server: string;
  /** The path of a kubeconfig that leads through the proxy. */
  readonly kubeconfig: string;
}

/** An HTTP proxy on loopback that adds the kubeconfig's token, so that a test can act at an exact point in a request. */
export async function startApiProxy(original: string, options: ApiProxyOptions): Promise<ApiProxy> {
  const { beforeRequest, beforeReply, keepAlive = false, tls } = options;
  const { endpoint, obtainCredential } = await loadAccess({ kubeconfig: original });
  const { authorization } = await obtainCredential();
  const agent = new https.Agent({ keepAlive, ca: endpoint.ca });

  const forward = async (request: http.IncomingMessage, response: http.ServerResponse): Promise<void> => {
    const { method, url, headers } = request;
    // Compressing for loopback only wastes time.
    Object.assign(headers, { authorization, 'accept-encoding': 'identity' });
    const body = await buffer(request);
    const passes = async (hook: Hook | undefined): Promise<boolean> => {
      const result = await hook?.(request, { body, response });
      if (result === 'drop') response.destroy();
      return result === undefined;
    };
    if (!(await passes(beforeRequest))) return;
    const upstream = https.request(`${endpoint.server}${url}`, { method, agent, headers });
    response.once('close', () => response.writableFinished || upstream.destroy());
    const reply = await new Promise<http.IncomingMessage>((resolve, reject) => {
      upstream.on('error', reject).once('response', resolve).end(body);
    });
    if (!(await passes(beforeReply))) return;
    const connection = keepAlive ? 'keep-alive' : 'close';
    response.writeHead(reply.statusCode ?? 502, { ...reply.headers, connection }).flushHeaders();
    pipeline(reply, response, () => {});
  };
  const proxy = tls ? https.createServer(tls) : http.createServer();
  // A server that closes an idle connection races with the client's next request, which Helm would not repeat.
  proxy.keepAliveTimeout = 0;
  proxy.on('request', (request, response) => void forward(request, response).catch(() => response.destroy()));

  const port = await listenOnLoopback(proxy);
  const server = `${tls ? 'https' : 'http'}://127.0.0.1:${port}`;
  return {
    server,
    kubeconfig: await writeKubeconfig(`${original}.proxy-${port}`, { server }),
    [Symbol.dispose]() {
      proxy.close().closeAllConnections();
      agent.destroy();
    },
  };
}
