import {
  BelayError,
  checkShape,
  entriesOf,
  formatPath,
  isJsonObject,
  messageOf,
  objectAt,
  parseJson,
  stringifyJson,
  withoutNulls,
  type Json,
} from '@belay/core';
import type { FastifyInstance } from 'fastify';
import type * as z from 'zod/mini';
import { HttpError } from './errors.ts';
import { withDeclaredCase } from './field-case.ts';

/** The fields of a request body that hold a Kubernetes object. */
const objectFields = new Set(['workflow', 'template', 'cronWorkflow']);

function noDefaultCompiler(): never {
  throw new Error('a route with a schema needs useExactJson');
}

/** An option of Fastify's that stops it from loading Ajv and its serializer, which `useExactJson` replaces. */
export const schemaController = {
  compilersFactory: { buildValidator: noDefaultCompiler, buildSerializer: noDefaultCompiler },
};

/** Has Fastify check requests against zod schemas, and read and write JSON without rounding 64-bit integers. */
export function useExactJson(server: FastifyInstance): void {
  // Argo's CLI sends no Content-Type. A body is parsed only by a route that has a schema for it.
  server.removeAllContentTypeParsers();
  server.addContentTypeParser('*', { parseAs: 'string' }, (_request, body, done) => done(null, body));
  server.setValidatorCompiler<z.ZodMiniType>(({ schema, httpPart }) => (input: Json) => {
    try {
      return {
        value: validate(schema, httpPart === 'body' ? withDeclaredCase(schema, parseBody(input)) : input),
      };
    } catch (error) {
      return { error: BelayError.from(error) };
    }
  });
  server.setSerializerCompiler(() => (body) => stringifyJson(body));
}

/** No text counts as an empty object. */
export function parseBody(text: unknown, what = 'the body'): Json {
  try {
    return typeof text === 'string' && text !== '' ? parseJson(text) : {};
  } catch (error) {
    throw new HttpError(400, `${what} is not JSON: ${messageOf(error)}`);
  }
}

/** Go clients write null for an unset field, so nulls are dropped, except inside a Kubernetes object. */
export function validate<T>(schema: z.ZodMiniType<T>, input: Json): T {
  const objects = entriesOf(objectAt(input) ?? {}).filter(([key, value]) => value && objectFields.has(key));
  const { value, problems } = checkShape(
    schema,
    isJsonObject(input) ? { ...objectAt(withoutNulls(input)), ...Object.fromEntries(objects) } : input,
  );
  if (value !== undefined) return value;
  const messages = problems.map(({ path, message }) => `${formatPath(path) || 'the body'}: ${message}`);
  throw new HttpError(400, messages.join('; '));
}
