import swagger from '@fastify/swagger';
import Fastify, { type FastifyInstance } from 'fastify';
import { createJsonSchemaTransform } from 'fastify-type-provider-zod';
import { schemaController, useExactJson } from './json.ts';

const description = "Argo Server's REST routes, and Belay's own under /belay. An empty namespace means all.";

/** It uses a Fastify instance of its own, so that a server loads these plugins only if the document is asked for. */
export async function openApiDocument(
  version: string,
  addRoutes: (routes: FastifyInstance) => void,
): Promise<object> {
  await using routes = Fastify({ exposeHeadRoutes: false, schemaController });
  useExactJson(routes);
  await routes.register(swagger, {
    openapi: {
      info: { title: 'Belay', version, description },
      components: {
        securitySchemes: { token: { type: 'http', scheme: 'bearer', description: 'A Kubernetes token' } },
      },
      security: [{ token: [] }],
    },
    // A generated client has to accept the fields that a later version adds to a response.
    transform: createJsonSchemaTransform({
      zodToJsonConfig: { override: ({ jsonSchema }) => void (jsonSchema.additionalProperties ||= undefined) },
    }),
  });
  addRoutes(routes);
  await routes.ready();
  return routes.swagger();
}
