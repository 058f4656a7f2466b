import type { ApiResource } from '@belay/api-paths';
import { listAt, objectAt, textAt, valueAt, type Json, type JsonObject } from '@belay/core';

/** How the server merges a strategic patch into one field. */
export interface MergeRules {
  /** `merge` for a list that is merged and not replaced; `replace` for a map that is replaced and not merged. */
  readonly strategies: readonly string[];
  /** What tells the items of a merged list apart. Undefined for a list of scalars. */
  readonly mergeKey: string | undefined;
  /** The rules of a field of this map, or of this list's items. */
  field(name: string): MergeRules;
}

/** Maps are merged and lists are replaced, all the way down: a JSON merge patch. */
export const plainRules: MergeRules = { strategies: [], mergeKey: undefined, field: () => plainRules };

type GroupVersionKind = Pick<ApiResource, 'group' | 'version' | 'kind'>;

const kindExtension = 'x-kubernetes-group-version-kind';

/**
 * The rules of a kind from an OpenAPI document, v2 or v3: `plainRules` if it takes no strategic patch, as no
 * custom kind does. Undefined when the document does not tell.
 */
export function rulesIn(document: Json | undefined, kind: GroupVersionKind): MergeRules | undefined {
  const patch = Object.values(objectAt(document, 'paths') ?? {})
    .map((path) => valueAt(path, 'patch'))
    .find((operation) => isOfKind(valueAt(operation, kindExtension), kind));
  const accepted = [
    ...listAt(patch, 'consumes'),
    ...Object.keys(objectAt(patch, 'requestBody', 'content') ?? {}),
  ];
  if (!accepted.includes('application/strategic-merge-patch+json'))
    return accepted.includes('application/merge-patch+json') ? plainRules : undefined;

  const schema = schemaIn(document, kind);
  return schema === undefined ? undefined : rulesOf(schema, schemasOf(document));
}

export function schemaIn(document: Json | undefined, kind: GroupVersionKind): Json | undefined {
  return Object.values(schemasOf(document)).find((schema) =>
    listAt(schema, kindExtension).some((tag) => isOfKind(tag, kind)),
  );
}

function schemasOf(document: Json | undefined): JsonObject {
  return objectAt(document, 'components', 'schemas') ?? objectAt(document, 'definitions') ?? {};
}

function isOfKind(tag: Json | undefined, kind: GroupVersionKind): boolean {
  return (['group', 'version', 'kind'] as const).every((key) => textAt(tag, key) === kind[key]);
}

function rulesOf(schema: Json | undefined, schemas: JsonObject): MergeRules {
  return {
    strategies: textAt(schema, 'x-kubernetes-patch-strategy')?.split(',') ?? [],
    mergeKey: textAt(schema, 'x-kubernetes-patch-merge-key'),
    field(name) {
      const holder = valueAt(schema, 'items') ?? schema;
      const reference = textAt(holder, '$ref') ?? textAt(holder, 'allOf', 0, '$ref');
      const type = reference === undefined ? holder : valueAt(schemas, reference.replace(/^.*\//, ''));
      return rulesOf(valueAt(type, 'properties', name), schemas);
    },
  };
}
