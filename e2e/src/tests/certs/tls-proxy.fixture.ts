import { TLSSocket } from 'node:tls';
import { inject, type TestContext } from 'vitest';
import { proxyForTest } from '../../harness/api-proxy.fixture.ts';
import type { ApiProxyOptions } from '../../harness/api-proxy.ts';

interface TlsProxyOptions {
  readonly tls: { crt: string; key: string };
  /** The authority of the client certificates that it accepts. Without one it accepts every client. */
  readonly clientCa?: string;
  /** What it answers for `/version`. */
  readonly gitVersion?: string;
}

/** The URL of the shared API server on another loopback port, behind certificates that a test may let expire. */
export async function startTlsProxy(context: TestContext, { tls, clientCa, gitVersion }: TlsProxyOptions) {
  const options: ApiProxyOptions = {
    tls: { cert: tls.crt, key: tls.key, ca: clientCa, requestCert: true, rejectUnauthorized: false },
    keepAlive: true,
    beforeRequest({ socket, url = '', headers }, { response }) {
      const isKnown = clientCa === undefined || (socket instanceof TLSSocket && socket.authorized);
      if (!isKnown) headers.authorization = 'Bearer none';
      if (!gitVersion || !url.startsWith('/version')) return undefined;
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ gitVersion }));
      return 'intercept';
    },
  };
  return (await proxyForTest(inject('kubeconfig'), options, context)).server;
}
