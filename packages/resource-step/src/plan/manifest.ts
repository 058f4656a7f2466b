import {
  BelayError,
  formatPath,
  isJsonObject,
  parseYaml,
  textAt,
  valueAt,
  type FieldPath,
  type Json,
  type JsonObject,
  type YamlDocument,
} from '@belay/core';
import type { Action } from '../step.ts';
import type { Review } from './review.ts';
import type { Reference } from './selection.ts';

/** What to send to one object. */
export interface Document extends Reference {
  readonly body: JsonObject;
  /** `name` is only a prefix, from `generateName`. */
  readonly generated?: boolean;
}

/** The documents of a manifest; undefined when it is broken or pending. */
export function readManifest(text: string, review: Review): YamlDocument[] | undefined {
  if (review.isPending(text)) return undefined;
  const sources = review.attempt(['manifest'], () => {
    try {
      return parseYaml(text);
    } catch (thrown) {
      const { code, reason, position, remedy } = BelayError.from(thrown);
      if (code !== 'InvalidYaml') throw thrown;
      throw new BelayError(code, `must be a valid yaml: ${reason}`, { position, remedy });
    }
  });
  for (const { key, position } of sources?.flatMap(({ repeatedKeys }) => repeatedKeys) ?? []) {
    review.warn(['manifest'], `the key '${key}' is repeated, and only its last value counts.`, position);
  }
  return sources;
}

/** The objects of a manifest in order, with each `List` opened. Undefined when one cannot be addressed. */
export function documentsOf(
  sources: readonly YamlDocument[],
  action: Action,
  review: Review,
): Document[] | undefined {
  const documents = sources.flatMap((source) =>
    membersOf(source.value, []).map(({ value, path }) => {
      const flaw = (field: FieldPath, reason: string, remedy?: string): BelayError => {
        const place = [...path, ...field];
        return new BelayError('InvalidManifest', `${formatPath(place) || 'a document'} ${reason}`, {
          position: source.positionOf(place),
          remedy,
        });
      };
      return review.attempt(['manifest'], () => documentOf(value, action, flaw));
    }),
  );
  if (documents.length === 0 && action !== 'delete')
    return review.refuse(['manifest'], new BelayError('InvalidManifest', 'the manifest holds no objects'));
  return documents.every((document) => document !== undefined) ? documents : undefined;
}

function membersOf(value: Json, path: FieldPath): { value: Json; path: FieldPath }[] {
  const kind = textAt(value, 'kind');
  const items = valueAt(value, 'items');
  if (!kind?.endsWith('List') || !Array.isArray(items)) return [{ value, path }];
  // The items of a typed list, such as a ConfigMapList, may leave their kind unsaid.
  const implied =
    kind === 'List' ? {} : { apiVersion: valueAt(value, 'apiVersion'), kind: kind.slice(0, -4) };
  return items.flatMap((item, index) =>
    membersOf(isJsonObject(item) ? { ...implied, ...item } : item, [...path, 'items', index]),
  );
}

type Flaw = (field: FieldPath, reason: string, remedy?: string) => BelayError;

function documentOf(body: Json, action: Action, flaw: Flaw): Document {
  if (!isJsonObject(body)) throw flaw([], 'must be a map with apiVersion, kind and metadata');
  for (const field of [['metadata'], ['metadata', 'annotations']]) {
    if (!isJsonObject(valueAt(body, ...field) ?? {})) throw flaw(field, 'must be a map');
  }
  const owners = ['metadata', 'ownerReferences'];
  if (!Array.isArray(valueAt(body, ...owners) ?? [])) throw flaw(owners, 'must be a list');

  const optional = (...field: string[]): string | undefined => {
    const value = valueAt(body, ...field) ?? '';
    if (typeof value !== 'string') throw flaw(field, 'must be text', 'Put it in quotes.');
    return value || undefined;
  };
  const required = (...field: string[]): string => {
    const value = optional(...field);
    if (value === undefined)
      throw flaw(field, 'is missing or empty', 'Check the parameter that fills it, if any.');
    return value;
  };

  const type = { apiVersion: required('apiVersion'), kind: required('kind') };
  const namespace = optional('metadata', 'namespace');
  const prefix =
    optional('metadata', 'name') === undefined ? optional('metadata', 'generateName') : undefined;
  if (prefix === undefined) return { type, namespace, name: required('metadata', 'name'), body };
  if (action === 'create') return { type, namespace, name: prefix, generated: true, body };
  throw flaw(
    ['metadata', 'name'],
    `is missing: cannot use generate name with ${action}`,
    'Give the object a name, or use create.',
  );
}
