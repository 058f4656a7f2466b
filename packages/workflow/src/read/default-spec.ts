import { errorAt, objectAt, type JsonObject, type Problem } from '@belay/core';
import { withoutNullFields } from '../spec/fields.ts';
import { workflowSchema } from '../spec/schema.ts';
import { shapeOf } from '../spec/shape.ts';
import { givenFields, unsupportedFields } from '../spec/unsupported-fields.ts';

/** What is wrong with a spec that is to go under every workflow, whatever those workflows say. */
export function checkDefaultSpec(spec: JsonObject): Problem[] {
  const data = withoutNullFields(spec);
  const given = givenFields(objectAt(data));
  const unsupported = unsupportedFields.spec
    .filter((field) => given.includes(field))
    .map((field) => errorAt([field], 'is not supported by Belay'));
  return [...shapeOf(workflowSchema.shape.spec, data, true).problems, ...unsupported];
}
