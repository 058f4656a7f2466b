import { createServer as createHttpServer, type RequestListener, type Server } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import type { SecureContextOptions } from 'node:tls';
import rateLimit from '@fastify/rate-limit';
import staticFiles from '@fastify/static';
import { textAt } from '@belay/core';
import Fastify, { errorCodes, LogController, type FastifyBaseLogger, type FastifyInstance } from 'fastify';
import { Dispatcher, type Exchange } from './dispatch.ts';
import type { Gate } from './gates.ts';
import { limits } from './limits.ts';
import { openApiOf } from './openapi.ts';
import { failureOf, Refusal } from './refusals.ts';
import { jsonOf, type Scope, type Site } from './route.ts';
import { routes } from './routes/all.ts';

export interface ServerOptions {
  readonly version: string;
  /** Asked at each request. Undefined while it is not yet known. */
  readonly scope: () => Scope | undefined;
  readonly gate: Gate;
  /** The folder of the built dashboard. */
  readonly page?: string | undefined;
  readonly tls?: SecureContextOptions | undefined;
  readonly log?: FastifyBaseLogger | undefined;
}

const headers = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
};

/**
 * The API and the dashboard. The caller makes it listen; closing it closes the gate. Routes that the caller adds
 * pass neither the gate nor the limits.
 */
export async function createServer(options: ServerOptions): Promise<FastifyInstance> {
  const { gate, tls, log } = options;
  const server = Fastify<Server>({
    serverFactory: (handler: RequestListener) =>
      tls ? createHttpsServer(tls, handler) : createHttpServer(handler),
    loggerInstance: log,
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: limits.bodyBytes,
    forceCloseConnections: true,
    exposeHeadRoutes: false,
    routerOptions: { maxParamLength: 300 },
  });
  server.server.requestTimeout = limits.milliseconds;
  server.addHook('onClose', async () => gate.close());
  await server.register((guarded) => addRoutes(guarded, options));
  return server;
}

async function addRoutes(
  server: FastifyInstance,
  { gate, page, version, scope }: ServerOptions,
): Promise<void> {
  const site = (): Site => {
    const known = scope();
    if (known === undefined) throw new Refusal(503, 'the server is starting', 'Try again.');
    return { ...known, version };
  };
  server.addHook('onRequest', async (request, reply) => {
    reply.headers(headers);
    gate.screen(request.raw);
  });
  // Argo's CLI names no type, and a 64-bit integer must keep its digits.
  server.removeAllContentTypeParsers();
  server.addContentTypeParser('*', { parseAs: 'string' }, (_request, body, done) => done(null, body));
  server.setErrorHandler((error, request, reply) => {
    const isTooLarge = error instanceof errorCodes.FST_ERR_CTP_BODY_TOO_LARGE;
    const { status, body } = failureOf(
      isTooLarge ? new Refusal(413, `the body is larger than the limit of ${limits.bodyBytes} bytes`) : error,
    );
    // Closing on a client that is still sending would lose it the answer. The rest is discarded, until the time-out.
    reply.removeHeader('connection');
    if (status === 500) request.log.error({ route: request.routeOptions.url }, body.message);
    return reply.code(status).send(body);
  });
  server.setNotFoundHandler(({ method, url }) => {
    if (!url.startsWith('/api/')) throw new Refusal(404, 'Not Found');
    throw new Refusal(
      501,
      `Belay does not serve ${method} ${url.replace(/\?.*/s, '')}`,
      'See /openapi.json for its routes; use kubectl for the rest.',
    );
  });
  await server.register(rateLimit, {
    max: limits.requests,
    timeWindow: 10_000,
    keyGenerator: (request) => gate.recognise(request.headers.authorization) ?? request.ip,
    errorResponseBuilder: (_request, { after }) =>
      new Refusal(429, `more than ${limits.requests} requests in 10 seconds`, `Try again in ${after}.`),
  });

  const dispatcher = new Dispatcher(site, gate);
  for (const route of routes) {
    server.route<Exchange>({
      method: route.method,
      url: route.path.replace(/\{(\w+)\}/g, ':$1'),
      // Before any of the body is read.
      preParsing: async (request) => void gate.admit(request.headers.authorization),
      handler: (request, reply) => dispatcher.serve(route, request, reply),
    });
  }
  server.get('/openapi.json', () => openApiOf(routes, version));
  server.get('/belay/v1/session', () => ({ signIn: gate.redeem ? 'secret' : 'token' }));
  server.post<Exchange>('/belay/v1/session', { bodyLimit: 1024 }, ({ body }) => {
    if (gate.redeem === undefined)
      throw new Refusal(401, 'this server takes no codes', 'Sign in with a Kubernetes token.');
    return { token: gate.redeem(textAt(jsonOf(body), 'code') ?? '') };
  });
  if (page === undefined) return;
  // Where Argo's page has a workflow, and so where its clients' links lead.
  server.get<Exchange>('/workflows/:namespace/:name', ({ params: { namespace = '', name = '' } }, reply) =>
    reply.redirect(`../../#/workflows/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`),
  );
  await server.register(staticFiles, { root: page, wildcard: false, cacheControl: false });
}
