import type { KubeClient } from '@belay/kube';
import Fastify, { type FastifyInstance, type FastifyRequest } from 'fastify';
import { authenticate, checkCredential, type AuthOptions } from './auth/request-auth.ts';
import { claimsToBeWebhook } from './events/signatures.ts';
import { Webhooks } from './events/webhooks.ts';
import { schemaController, useExactJson } from './http/json.ts';
import {
  openContext,
  readSettings,
  type PathParams,
  type WorkflowValidation,
} from './http/request-context.ts';
import { addActionRoutes } from './routes/actions.ts';
import { addArchiveRoutes } from './routes/archive.ts';
import { addArtifactRoutes } from './routes/artifacts.ts';
import { addCertificateRoutes } from './routes/certificates.ts';
import { addClusterRoutes } from './routes/cluster.ts';
import { addCronScheduleRoutes } from './routes/cron-schedules.ts';
import { addEventRoutes, eventsUrl } from './routes/events.ts';
import { addInfoRoutes, versionText } from './routes/info.ts';
import { addLockRoutes } from './routes/locks.ts';
import { addLogRoutes } from './routes/logs.ts';
import { addReleaseRoutes } from './routes/releases.ts';
import { addSubmissionRoutes } from './routes/submission.ts';
import { addSyncRoutes } from './routes/sync.ts';
import { addTemplateRoutes } from './routes/templates.ts';
import { addWaitRoutes } from './routes/waits.ts';
import { addWorkflowObjectRoutes } from './routes/workflow-objects.ts';
import { addWorkflowRoutes } from './routes/workflows.ts';

export interface ApiOptions extends AuthOptions {
  readonly version: string;
  readonly validation: WorkflowValidation;
  /** The server's own rights, which only verify webhooks and record a binding's failure. Without them, no webhook is taken. */
  readonly ownClient?: KubeClient | undefined;
}

/** Adds the routes that need a token, and the OpenAPI document that describes them. */
export async function addApi(server: FastifyInstance, options: ApiOptions): Promise<void> {
  const { version, authenticator, validation, ownClient } = options;
  const webhooks = ownClient && new Webhooks(ownClient);
  /** Undefined for a request that has to bring a token. */
  const verifierOf = ({ routeOptions, headers }: FastifyRequest): Webhooks | undefined =>
    routeOptions.url === eventsUrl && claimsToBeWebhook(headers) ? webhooks : undefined;
  let document: Promise<object> | undefined;
  server.get('/openapi.json', () => (document ??= openApiDocument(version)));

  await server.register(async (routes) => {
    routes.decorateRequest('context');
    // A request without a token is rejected before any of its body is read, unless a signature of that body stands in.
    routes.addHook<{ Params: PathParams }>('preParsing', async (request) => {
      if (!verifierOf(request)) await checkCredential(options, request);
    });
    routes.addHook<{ Params: PathParams }>('preValidation', async (request, reply) => {
      const { headers, body, params, log } = request;
      const delivery = { headers, body: typeof body === 'string' ? body : '' };
      const lent = await verifierOf(request)?.authorizationFor(params.namespace ?? '', delivery, log);
      // The caller's connections may have been closed as idle while the body arrived.
      const who = lent ? { caller: authenticator.authenticate(lent) } : await authenticate(options, request);
      const settings = readSettings(options.settings);
      request.context = openContext(request, reply.raw, { ...who, settings, validation, ownClient });
      // Argo's clients read the server's version here.
      reply.header('grpc-metadata-argo-version', versionText(version));
    });
    addRoutes(routes, version);
  });
}

/** Uses a Fastify instance of its own, so that a server loads the OpenAPI plugins only when it is asked for this. */
async function openApiDocument(version: string): Promise<object> {
  const { useOpenApi } = await import('./http/openapi.ts');
  await using routes = Fastify({ exposeHeadRoutes: false, schemaController });
  useExactJson(routes);
  await useOpenApi(routes, version);
  addRoutes(routes, version);
  await routes.ready();
  return routes.swagger();
}

function addRoutes(routes: FastifyInstance, version: string): void {
  addSubmissionRoutes(routes);
  addWorkflowRoutes(routes);
  addActionRoutes(routes);
  addLogRoutes(routes);
  addArtifactRoutes(routes);
  addTemplateRoutes(routes);
  addArchiveRoutes(routes);
  addEventRoutes(routes);
  addSyncRoutes(routes);
  addInfoRoutes(routes, version);
  addWaitRoutes(routes);
  addReleaseRoutes(routes);
  addWorkflowObjectRoutes(routes);
  addCronScheduleRoutes(routes);
  addLockRoutes(routes);
  addCertificateRoutes(routes);
  addClusterRoutes(routes);
}
