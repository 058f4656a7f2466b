import swagger from '@fastify/swagger';
import type { FastifyInstance } from 'fastify';
import { createJsonSchemaTransform } from 'fastify-type-provider-zod';

const description = "Argo Server's REST routes, and Belay's own under /belay. An empty namespace means all.";

/** Has `routes.swagger()` describe the routes that are added from now on. */
export async function useOpenApi(routes: FastifyInstance, version: string): Promise<void> {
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
}
