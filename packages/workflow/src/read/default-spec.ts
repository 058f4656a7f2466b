import { errorAt, objectAt, type JsonObject, type Problem } from '@belay/core';
import { Field } from '../check/field.ts';
import { checkSynchronization } from '../check/strategies.ts';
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
  const { value, problems } = shapeOf(workflowSchema.shape.spec, data, true);
  // Which variables there are depends on each workflow.
  const locks = new Field([], ['synchronization'], { has: () => true, names: () => [] });
  checkSynchronization(locks, value?.synchronization);
  return [...problems, ...unsupported, ...locks.problems];
}
