// The values of a HelmRelease, merged as Flux merges them.
import {
  entriesOf,
  isJsonObject,
  listAt,
  objectAt,
  parseYaml,
  textAt,
  valueAt,
  type FieldPath,
  type Json,
  type JsonObject,
} from '@belay/core';
import type { FindObject } from './objects.ts';

export interface FluxValues {
  readonly values: JsonObject;
  readonly todo: readonly string[];
}

/** The files of `valuesFrom` in order, then `values`, then the items that have a `targetPath`. */
export async function valuesOf(spec: JsonObject, namespace: string, find: FindObject): Promise<FluxValues> {
  const todo: string[] = [];
  const files: JsonObject[] = [];
  const targeted: [FieldPath, Json][] = [];
  for (const reference of listAt(spec, 'valuesFrom').filter(isJsonObject)) {
    const [kind = '', name = '', key = 'values.yaml', targetPath] = [
      'kind',
      'name',
      'valuesKey',
      'targetPath',
    ].map((field) => textAt(reference, field));
    const object = await find(kind, namespace, name);
    if (object === undefined && reference.optional === true) continue;
    const text = object && textOf(kind, object, key);
    const map = text === undefined || targetPath ? undefined : mapIn(text);
    if (map) files.push(map);
    else if (text !== undefined && targetPath)
      targeted.push([pathOf(targetPath), reference.literal === true ? text : typed(text)]);
    else {
      const cause =
        object === undefined
          ? 'does not exist'
          : text === undefined
            ? `has no key ${key}`
            : `has no map in ${key}`;
      todo.push(
        `Values are missing: the ${kind} ${namespace}/${name} ${cause}. Add them to the values file.`,
      );
    }
  }
  const merged = [...files, objectAt(spec, 'values') ?? {}].reduce(merge, {});
  return {
    todo,
    values: targeted.reduce((all, [path, value]) => objectAt(withValue(all, path, value)) ?? all, merged),
  };
}

function textOf(kind: string, object: JsonObject, key: string): string | undefined {
  const data = textAt(object, 'data', key);
  if (kind !== 'Secret') return data;
  return textAt(object, 'stringData', key) ?? (data && Buffer.from(data, 'base64').toString());
}

function mapIn(text: string): JsonObject | undefined {
  try {
    return objectAt(parseYaml(text)[0]?.value ?? {});
  } catch {
    return undefined;
  }
}

/** Maps are merged, and anything else replaces. A null stays, since it removes a default of the chart. */
function merge(under: JsonObject, over: JsonObject): JsonObject {
  const merged = entriesOf(over).map(([key, value]): [string, Json] => {
    const before = valueAt(under, key);
    return [key, isJsonObject(before) && isJsonObject(value) ? merge(before, value) : value];
  });
  return { ...under, ...Object.fromEntries(merged) };
}

/** `a.b[0].c\.d`, as `--set` reads it. */
function pathOf(text: string): FieldPath {
  return [...text.matchAll(/\[(\d{1,4})\]|((?:\\.|[^.[\\])+)/g)].map(([, index, key = '']) =>
    index === undefined ? key.replace(/\\(.)/g, '$1') : Number(index),
  );
}

/** As `--set` reads a value. Flux keeps one that is in quotes as text. */
function typed(text: string): Json {
  const unescape = (part: string): string => part.replace(/\\(.)/gs, '$1');
  const [, , quoted] = /^(["'])(.*)\1$/s.exec(text) ?? [];
  if (quoted !== undefined) return unescape(quoted);
  const [, items] = /^\{(.*)\}$/s.exec(text) ?? [];
  if (items !== undefined) return items.split(/(?<!\\),/).map(typed);
  if (/^(true|false|null)$/i.test(text)) return /^n/i.test(text) ? null : /^t/i.test(text);
  if (!/^(0|-?[1-9]\d{0,17})$/.test(text)) return unescape(text);
  return Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
}

function withValue(root: Json | undefined, [key, ...rest]: FieldPath, value: Json): Json {
  if (key === undefined) return value;
  const inner = withValue(valueAt(root, key), rest, value);
  if (typeof key === 'string') return { ...objectAt(root), [key]: inner };
  const list = listAt(root);
  return Array.from({ length: Math.max(list.length, key + 1) }, (_, index) =>
    index === key ? inner : (list[index] ?? null),
  );
}
