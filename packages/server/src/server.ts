import { createServer as createHttpServer, type RequestListener, type Server } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { Server as TlsServer, type SecureContextOptions } from 'node:tls';
import rateLimit from '@fastify/rate-limit';
import staticFiles from '@fastify/static';
import { BelayError, messageOf } from '@belay/core';
import Fastify, { errorCodes, LogController, type FastifyBaseLogger, type FastifyInstance } from 'fastify';
import { addApi, type ApiOptions } from './api.ts';
import { rateLimitKeyOf } from './auth/request-auth.ts';
import { addSignInRoutes } from './auth/routes.ts';
import { errorResponseOf, HttpError } from './http/errors.ts';
import { schemaController, useExactJson } from './http/json.ts';
import { limits } from './limits.ts';
import { addArgoLinks } from './routes/argo-links.ts';

export interface ServerOptions extends ApiOptions {
  /** The folder of the built dashboard. */
  readonly dashboardFolder?: string | undefined;
  readonly tls?: SecureContextOptions | undefined;
  readonly log?: FastifyBaseLogger | undefined;
}

const securityHeaders = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
};

/**
 * The API and the dashboard. Closing the server closes its callers. Routes that are added to it later, such as
 * health checks, are neither authenticated nor rate-limited.
 */
export async function createServer(options: ServerOptions): Promise<FastifyInstance> {
  const { authenticator, tls, log } = options;
  const server = Fastify<Server>({
    serverFactory: (handler: RequestListener) =>
      tls ? createHttpsServer(tls, handler) : createHttpServer(handler),
    loggerInstance: log,
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: limits.bodyBytes,
    forceCloseConnections: true,
    exposeHeadRoutes: false,
    schemaController,
    routerOptions: { maxParamLength: 300 },
  });
  server.server.requestTimeout = limits.timeoutMilliseconds;
  server.addHook('onClose', async () => {
    authenticator.close();
    options.singleSignOn?.close();
  });
  await server.register(async (scope) => {
    useExactJson(scope);
    addErrorHandlers(scope);
    await addGuards(scope, options);
    await addApi(scope, options);
    await addDashboard(scope, options);
  });
  return server;
}

/** Resolves to the server's URL. `remedy` says which options choose another address. */
export async function listen(
  server: FastifyInstance,
  address: { readonly host: string; readonly port: number },
  remedy: string,
): Promise<string> {
  // Fastify does not know that a server from a factory has TLS.
  const withScheme = (url: string): string =>
    server.server instanceof TlsServer ? url.replace(/^http:/, 'https:') : url;
  const listenTextResolver = (url: string): string => `listening at ${withScheme(url)}`;
  return server.listen({ ...address, listenTextResolver }).then(withScheme, (cause: unknown) => {
    throw new BelayError('Usage', `cannot listen: ${messageOf(cause)}`, { remedy });
  });
}

function addErrorHandlers(server: FastifyInstance): void {
  server.setErrorHandler((error, request, reply) => {
    const { status, body } = errorResponseOf(
      error instanceof errorCodes.FST_ERR_CTP_BODY_TOO_LARGE
        ? new HttpError(413, `the body is larger than the limit of ${limits.bodyBytes} bytes`)
        : error,
    );
    // A client that is still sending would miss the answer if the connection closed, so its body is discarded instead.
    reply.removeHeader('connection');
    // An HttpError is no defect, and may quote what the caller sent.
    if (status === 500 && !(error instanceof HttpError))
      request.log.error({ route: request.routeOptions.url }, body.message);
    return reply.code(status).send(body);
  });
  server.setNotFoundHandler(({ method, url }) => {
    if (!url.startsWith('/api/')) throw new HttpError(404, 'Not Found');
    const reason = `Belay does not serve ${method} ${url.replace(/\?.*/s, '')}`;
    throw new HttpError(501, reason, 'See /openapi.json for its routes; use kubectl for the rest.');
  });
}

/** The checks that every request passes, with or without a token. */
async function addGuards(server: FastifyInstance, options: ServerOptions): Promise<void> {
  server.addHook('onRequest', async (request, reply) => {
    reply.headers(securityHeaders);
    options.authenticator.checkConnection(request.raw);
  });
  await server.register(rateLimit, {
    max: limits.requestsPer10Seconds,
    timeWindow: 10_000,
    keyGenerator: (request) => rateLimitKeyOf(options, request) ?? request.ip,
    errorResponseBuilder: (_request, { max, after }) =>
      new HttpError(429, `more than ${max} requests in 10 seconds`, `Try again in ${after}.`),
  });
}

/** The dashboard's files, and the routes that it signs in with. */
async function addDashboard(server: FastifyInstance, options: ServerOptions): Promise<void> {
  const { dashboardFolder } = options;
  addSignInRoutes(server, options);
  if (dashboardFolder === undefined) return;
  addArgoLinks(server);
  await server.register(staticFiles, { root: dashboardFolder, wildcard: false, cacheControl: false });
}
