import * as z from 'zod/mini';
import { hasBody, type Route } from './route.ts';

const failure = z.object({ code: z.int(), message: z.string() });

export function openApiOf(routes: readonly Route[], version: string): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) (paths[route.path] ??= {})[route.method.toLowerCase()] = operationOf(route);
  return {
    openapi: '3.0.3',
    info: {
      title: 'Belay',
      version,
      description: "Argo Server's REST routes, and Belay's own under /belay. An empty namespace means all.",
    },
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer', description: 'A Kubernetes token' } },
    },
    security: [{ token: [] }],
    paths,
  };
}

function operationOf(route: Route): object {
  const { operationId, summary, path, output } = route;
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name = '']) => name);
  const { properties = {}, required = [] } = hasBody(route) ? {} : schemaOf(route.input);
  const inQuery = Object.entries(properties).filter(([name]) => !inPath.includes(name));
  const answer =
    'stream' in route ? content(z.object({ result: output }), 'text/event-stream') : content(output);
  return {
    operationId,
    summary,
    parameters: [
      ...inPath.map((name) => ({ name, in: 'path', required: true, schema: { type: 'string' } })),
      ...inQuery.map(([name, schema]) => ({ name, in: 'query', required: required.includes(name), schema })),
    ],
    ...(hasBody(route) && { requestBody: { required: true, ...content(route.input) } }),
    responses: {
      200: { description: 'stream' in route ? 'A stream of these' : 'Done', ...answer },
      default: { description: "A failure, with gRPC's code for it", ...content(failure) },
    },
  };
}

function content(schema: z.ZodMiniType, type = 'application/json'): object {
  return { content: { [type]: { schema: schemaOf(schema) } } };
}

function schemaOf(schema: z.ZodMiniType): z.core.JSONSchema.BaseSchema {
  return z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input', unrepresentable: 'any' });
}
