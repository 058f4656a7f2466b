// A rendering as a flat list of fields, so that two of them can be compared field by field.
import { entriesOf, isJsonObject, sameJson, textAt, type Json, type JsonObject } from '@belay/core';
import type { ReleaseRecord } from '../records/revision.ts';
import { identityOf, isHook, objectsIn } from './manifest.ts';

export interface ManifestField {
  readonly object: JsonObject;
  /** The object's identity. A hook's differs from that of an ordinary object with the same name. */
  readonly identity: string;
  /** A list item is addressed by its name, if it has one, so that the path survives a change of order. */
  readonly path: readonly string[];
  readonly value: Json;
}

/** The fields of a rendering. A field has the same key in every rendering. */
export type FieldMap = ReadonlyMap<string, ManifestField>;

/** The scalars and empty collections of a record's objects and hooks. Tests are left out: no upgrade runs them. */
export function fieldsOf(
  record: ReleaseRecord | undefined,
  namespace: string,
  rewrite = (text: string): string => text,
): FieldMap {
  if (record === undefined) return new Map();
  const hooks = record.hooks.filter(({ events }) => events.some((event) => event !== 'test'));
  const fields = new Map<string, ManifestField>();
  const texts = [record, ...hooks].map(({ manifest }) => rewrite(manifest));
  for (const object of texts.flatMap((text) => objectsIn(text))) {
    mapFields(object, namespace, (key, field) => {
      fields.set(key, field);
      return field.value;
    });
  }
  return fields;
}

/** The object with each field's value replaced. */
export function mapFields(
  object: JsonObject,
  namespace: string,
  replace: (key: string, field: ManifestField) => Json,
): Json {
  const identity = `${isHook(object) ? 'hook ' : ''}${identityOf(object, namespace)}`;
  const visit = (value: Json, path: readonly string[]): Json => {
    if (Array.isArray(value) && value.length > 0) {
      const names = value.map((item) => textAt(item, 'name'));
      const named = new Set(names).size === names.length;
      return value.map((item, index) => visit(item, [...path, (named && names[index]) || String(index)]));
    }
    if (isJsonObject(value) && Object.keys(value).length > 0)
      return Object.fromEntries(entriesOf(value).map(([key, item]) => [key, visit(item, [...path, key])]));
    return replace(JSON.stringify([identity, ...path]), { object, identity, path, value });
  };
  return visit(object, []);
}

/** Whether it is an annotation or a label. Charts put checksums and times there, and no passwords. */
export function isAnnotation({ path }: ManifestField): boolean {
  return path.at(-2) === 'annotations' || path.at(-2) === 'labels';
}

/** The keys of the fields that two renderings of the same inputs give different values: random ones, and times. */
export function generatedFields(one: FieldMap, other: FieldMap): Set<string> {
  const differs = ([key, { value }]: [string, ManifestField]): boolean => {
    const again = other.get(key)?.value;
    return typeof value !== 'object' && again !== undefined && again !== value;
  };
  return new Set([...one].filter(differs).map(([key]) => key));
}

/**
 * The fields in which a stored rendering differs from a fresh one. Values and object names that differ between the
 * two fresh renderings are generated, and do not count.
 */
export function differingFields(stored: FieldMap, fresh: FieldMap, again: FieldMap): FieldMap {
  const identitiesIn = (fields: FieldMap): Set<string> =>
    new Set([...fields.values()].map(({ identity }) => identity));
  const [inFresh, inAgain] = [identitiesIn(fresh), identitiesIn(again)];
  const kindOf = (identity: string): string => identity.replace(/ \S*$/, '');
  const renamed = new Set([...inFresh].filter((identity) => !inAgain.has(identity)).map(kindOf));
  const hasGeneratedName = ({ identity }: ManifestField): boolean =>
    renamed.has(kindOf(identity)) && !(inFresh.has(identity) && inAgain.has(identity));
  const generated = generatedFields(fresh, again);
  const differs = ([key, field]: [string, ManifestField]): boolean =>
    !generated.has(key) &&
    !hasGeneratedName(field) &&
    !sameJson(stored.get(key)?.value, fresh.get(key)?.value);
  return new Map([...stored, ...fresh].filter(differs));
}
