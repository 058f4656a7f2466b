import Fastify, { type FastifyInstance } from 'fastify';
import type { Authenticator } from './auth/authenticator.ts';
import { HttpError } from './http/errors.ts';
import { schemaController, useExactJson } from './http/json.ts';
import {
  openContext,
  type PathParams,
  type ServerSettings,
  type WorkflowValidation,
} from './http/request-context.ts';
import { addActionRoutes } from './routes/actions.ts';
import { addArtifactRoutes } from './routes/artifacts.ts';
import { addInfoRoutes } from './routes/info.ts';
import { addLogRoutes } from './routes/logs.ts';
import { addReleaseRoutes } from './routes/releases.ts';
import { addSubmissionRoutes } from './routes/submission.ts';
import { addTemplateRoutes } from './routes/templates.ts';
import { addWaitRoutes } from './routes/waits.ts';
import { addWorkflowRoutes } from './routes/workflows.ts';

export interface ApiOptions {
  readonly version: string;
  /** Called at each request. Undefined until the settings have been read. */
  readonly settings: () => ServerSettings | undefined;
  readonly authenticator: Authenticator;
  readonly validation: WorkflowValidation;
}

/** Adds the routes that need a token, and the OpenAPI document that describes them. */
export async function addApi(server: FastifyInstance, options: ApiOptions): Promise<void> {
  const { version, authenticator, validation } = options;
  let document: Promise<object> | undefined;
  server.get('/openapi.json', () => (document ??= openApiDocument(version)));

  await server.register(async (routes) => {
    routes.decorateRequest('context');
    // A request without a token is rejected before any of its body is read.
    routes.addHook(
      'preParsing',
      async ({ headers }) => void authenticator.authenticate(headers.authorization),
    );
    routes.addHook<{ Params: PathParams }>('preValidation', async (request, reply) => {
      // The caller's connections may have been closed as idle while the body arrived.
      const caller = authenticator.authenticate(request.headers.authorization);
      const settings = options.settings();
      if (settings === undefined) throw new HttpError(503, 'the server is starting', 'Try again.');
      request.context = openContext(request, reply.raw, { caller, settings, validation });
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
  addInfoRoutes(routes, version);
  addWaitRoutes(routes);
  addReleaseRoutes(routes);
}
