import { entriesOf, objectAt, sameJson, valueAt, type JsonObject } from '@belay/core';
import { structuredPatch } from 'diff';
import { stringify } from 'yaml';
import { contentsOfSecret, isSecret, withoutValues } from '../helm/secrecy.ts';
import { identityOf } from '../records/manifest.ts';

export interface Change {
  /** Such as `Deployment.apps web`. */
  readonly object: string;
  readonly action: 'add' | 'change' | 'remove';
  /** Unified, with what Secrets hold hidden wherever it appears. Other values show. */
  readonly diff: readonly string[];
}

/** The objects that differ between two rendered manifests. Comments and layout do not count. */
export function changesBetween(
  before: readonly JsonObject[],
  after: readonly JsonObject[],
  namespace: string,
): Change[] {
  const index = (objects: readonly JsonObject[]): Map<string, JsonObject> =>
    new Map(objects.map((object) => [identityOf(object, namespace), object]));
  const [old, wanted] = [index(before), index(after)];
  const contents = [...old.values(), ...wanted.values()].filter(isSecret).flatMap(contentsOfSecret);
  // Inside single quotes, YAML doubles them.
  const secrets = contents.flatMap((text) => [text, text.replaceAll("'", "''")]);
  return [...new Set([...wanted.keys(), ...old.keys()])].flatMap((object) => {
    const [from, to] = [old.get(object), wanted.get(object)];
    if (sameJson(from, to)) return [];
    const action = from === undefined ? 'add' : to === undefined ? 'remove' : 'change';
    const lines = unified(print(from, to, 'old'), print(to, from, 'new'));
    return { object, action, diff: withoutValues(lines.join('\n'), secrets).split('\n') };
  });
}

function print(object: JsonObject | undefined, other: JsonObject | undefined, age: string): string {
  if (object === undefined) return '';
  const hide = (field: string): JsonObject | undefined => {
    const entries = entriesOf(objectAt(object, field) ?? {}).map(([key, value]) => {
      const differs = other !== undefined && !sameJson(value, valueAt(other, field, key));
      return [key, differs ? `(hidden, ${age})` : '(hidden)'] as const;
    });
    return object[field] === undefined ? undefined : Object.fromEntries(entries);
  };
  const shown = isSecret(object) ? { ...object, data: hide('data'), stringData: hide('stringData') } : object;
  return stringify(shown, { lineWidth: 0, sortMapEntries: true, aliasDuplicateObjects: false });
}

/** Finding the shortest diff of two huge, unlike texts takes minutes, and nobody would read it. */
const mostEdits = 5000;

function unified(from: string, to: string): string[] {
  const whole = (text: string, sign: string): string[] =>
    text
      .split('\n')
      .slice(0, -1)
      .map((line) => sign + line);
  const patch =
    from && to
      ? structuredPatch('', '', from, to, '', '', { context: 3, maxEditLength: mostEdits })
      : undefined;
  if (patch === undefined) return [...whole(from, '-'), ...whole(to, '+')];
  return patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
}
