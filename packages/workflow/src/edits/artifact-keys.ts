import { checkShape, listAt, objectAt, textAt, type JsonObject } from '@belay/core';
import { withKey } from '../artifacts/location.ts';
import { artifact as artifactSchema } from '../artifacts/schema.ts';
import { withoutNullFields } from '../spec/fields.ts';
import { pairOf, usageError, withFields } from './stored.ts';

/** Gives artifact arguments other keys in their stores, from `name=key`. `source` is what the workflow is made from. */
export function withArtifactKeys(
  workflow: JsonObject,
  source: JsonObject,
  texts: readonly string[],
): JsonObject {
  if (texts.length === 0) return workflow;
  const byName = (object: JsonObject): Map<string | undefined, JsonObject | undefined> =>
    new Map(
      listAt(object, 'spec', 'arguments', 'artifacts').map((each) => [textAt(each, 'name'), objectAt(each)]),
    );
  const [own, declared] = [byName(workflow), byName(source)];
  for (const [name, key] of texts.map((text) => pairOf(text, 'an artifact'))) {
    const { value } = checkShape(
      artifactSchema,
      withoutNullFields(own.get(name) ?? declared.get(name) ?? null),
    );
    if (value === undefined)
      throw usageError(`there is no valid artifact argument '${name}'`, 'Check its spelling.');
    if (key === '') throw usageError(`the artifact '${name}' needs a key`);
    own.set(name, { ...value, ...withKey(value, key) });
  }
  const artifacts = [...own.values()].filter((each) => each !== undefined);
  return withFields(workflow, {
    spec: { arguments: { ...objectAt(workflow, 'spec', 'arguments'), artifacts } },
  });
}
