import { BelayError, formatPath, isJsonObject, parseYaml, textAt, valueAt } from '@belay/core';
import type { FieldPath, Json, JsonObject, YamlDocument } from '@belay/core';
import type { Action } from '../step.ts';
import type { Validation } from './validation.ts';
import type { Reference } from './selection.ts';

/** What to send to one object. */
export interface Document extends Reference {
  readonly body: JsonObject;
  /** `name` is only a prefix, from `generateName`. */
  readonly generated?: boolean;
}

/** The documents of a manifest; undefined when it is broken or pending. */
export function readManifest(text: string, check: Validation): YamlDocument[] | undefined {
  if (check.isPending(text)) return undefined;
  const sources = check.attempt(['manifest'], () => {
    try {
      return parseYaml(text);
    } catch (thrown) {
      const { code, reason, position, remedy } = BelayError.from(thrown);
      if (code !== 'InvalidYaml') throw thrown;
      throw new BelayError(code, `must be a valid yaml: ${reason}`, { position, remedy });
    }
  });
  for (const { key, position } of sources?.flatMap(({ repeatedKeys }) => repeatedKeys) ?? []) {
    check.warn(['manifest'], `the key '${key}' is repeated, and only its last value counts.`, position);
  }
  return sources;
}

/** The objects of a manifest in order, with each `List` opened. Undefined when one cannot be addressed. */
export function documentsOf(
  sources: readonly YamlDocument[],
  action: Action,
  check: Validation,
): Document[] | undefined {
  const documents = sources.flatMap((source) =>
    membersOf(source.value, []).map(({ value, path }) => {
      const invalid = (field: FieldPath, reason: string, remedy?: string): BelayError => {
        const place = [...path, ...field];
        return new BelayError('InvalidManifest', `${formatPath(place) || 'a document'} ${reason}`, {
          position: source.positionOf(place),
          remedy,
        });
      };
      return check.attempt(['manifest'], () => documentOf(value, action, invalid));
    }),
  );
  if (documents.length === 0 && action !== 'delete')
    return check.refuse(['manifest'], new BelayError('InvalidManifest', 'the manifest holds no objects'));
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

type InvalidField = (field: FieldPath, reason: string, remedy?: string) => BelayError;

function documentOf(body: Json, action: Action, invalid: InvalidField): Document {
  if (!isJsonObject(body)) throw invalid([], 'must be a map with apiVersion, kind and metadata');
  for (const field of [['metadata'], ['metadata', 'annotations']]) {
    if (!isJsonObject(valueAt(body, ...field) ?? {})) throw invalid(field, 'must be a map');
  }
  const owners = ['metadata', 'ownerReferences'];
  if (!Array.isArray(valueAt(body, ...owners) ?? [])) throw invalid(owners, 'must be a list');

  const optional = (...field: string[]): string | undefined => {
    const value = valueAt(body, ...field) ?? '';
    if (typeof value !== 'string') throw invalid(field, 'must be text', 'Put it in quotes.');
    return value || undefined;
  };
  const required = (...field: string[]): string => {
    const value = optional(...field);
    if (value === undefined)
      throw invalid(field, 'is missing or empty', 'Check the parameter that fills it, if any.');
    return value;
  };

  const type = { apiVersion: required('apiVersion'), kind: required('kind') };
  const namespace = optional('metadata', 'namespace');
  const prefix =
    optional('metadata', 'name') === undefined ? optional('metadata', 'generateName') : undefined;
  if (prefix === undefined) return { type, namespace, name: required('metadata', 'name'), body };
  if (action === 'create') return { type, namespace, name: prefix, generated: true, body };
  throw invalid(
    ['metadata', 'name'],
    `is missing: cannot use generate name with ${action}`,
    'Give the object a name, or use create.',
  );
}
