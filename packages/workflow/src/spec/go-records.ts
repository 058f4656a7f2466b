import { entriesOf, goJson, type JsonObject } from '@belay/core';
import type { Parameter } from './schema.ts';

/** A JSON list of records as Go writes structs: the fields in the order given, less those that are undefined. */
export function goRecords(records: readonly JsonObject[]): string {
  const fieldsOf = (record: JsonObject): string[] =>
    entriesOf(record).map(([key, value]) => `${goJson(key)}:${goJson(value)}`);
  return `[${records.map((record) => `{${fieldsOf(record).join(',')}}`).join(',')}]`;
}

/** `{{workflow.parameters}}` and `{{inputs.parameters}}`. */
export function parametersJson(parameters: readonly Parameter[]): string {
  return goRecords(
    parameters.map((parameter) => ({
      name: parameter.name,
      default: parameter.default,
      value: parameter.value ?? parameter.default,
      globalName: parameter.globalName,
      enum: parameter.enum,
      description: parameter.description,
    })),
  );
}
