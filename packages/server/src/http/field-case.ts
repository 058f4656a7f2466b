import { entriesOf, isJsonObject, type Json } from '@belay/core';
import * as z from 'zod/mini';
import { HttpError } from './errors.ts';

/** Spells field names as the schema does. Argo Server reads JSON with Go, which ignores their case. */
export function withDeclaredCase(schema: z.core.$ZodType, input: Json): Json {
  if (schema instanceof z.ZodMiniOptional) return withDeclaredCase(schema.def.innerType, input);
  if (!(schema instanceof z.ZodMiniObject) || !isJsonObject(input)) return input;
  const declared = new Map(
    Object.entries<z.core.$ZodType>(schema.shape).map(([name, field]) => [
      name.toLowerCase(),
      { name, field },
    ]),
  );
  const fields = new Map<string, Json>();
  for (const [given, value] of entriesOf(input)) {
    const { name = given, field } = declared.get(given.toLowerCase()) ?? {};
    if (fields.has(name)) throw new HttpError(400, `${name} is given twice, in different cases`);
    fields.set(name, field ? withDeclaredCase(field, value) : value);
  }
  return Object.fromEntries(fields);
}
