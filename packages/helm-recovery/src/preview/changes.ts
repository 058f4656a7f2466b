import {
  annotationOf,
  listAt,
  objectAt,
  sameJson,
  stringifyJson,
  textAt,
  textsIn,
  valueAt,
  type FieldPath,
  type Json,
  type JsonObject,
} from '@belay/core';
import { structuredPatch } from 'diff';
import { stringify } from 'yaml';
import { identityOf, isHook } from '../manifests/manifest.ts';
import { mapLeaves } from '../manifests/tree.ts';
import { escapedFormsFinder } from '../redaction/escaped.ts';
import { secretsAmong } from '../redaction/secret-parts.ts';
import { encodingsOf, hidden, hideAll, isSecret } from '../redaction/secret-values.ts';

export interface Change {
  /** Such as `Deployment.apps web`. */
  readonly object: string;
  /** `ignore` is for a CRD in `crds/` that differs from the cluster's, and that Helm leaves as it is. */
  readonly action: 'add' | 'change' | 'remove' | 'ignore';
  /** For a hook: when it runs, such as `pre-upgrade`. */
  readonly hook?: string | undefined;
  /** A unified diff. The contents of Secrets are hidden wherever they appear; other values show. */
  readonly diff: readonly string[];
}

/** What helps to recognise secret texts, besides the Secrets that are being compared. */
export interface SecretHints {
  /** The texts that the charts were given. */
  readonly values?: readonly string[];
  /** Secrets that a chart may have looked up. */
  readonly secrets?: readonly JsonObject[];
}

/** The objects that differ between two renderings. Comments and layout do not count. */
export function changesBetween(
  before: readonly JsonObject[],
  after: readonly JsonObject[],
  namespace: string,
  hints: SecretHints = {},
): Change[] {
  const index = (objects: readonly JsonObject[]): Map<string, JsonObject> =>
    new Map(objects.map((object) => [`${isHook(object)} ${identityOf(object, namespace)}`, object]));
  const [old, wanted] = [index(before), index(after)];
  const printer = diffPrinter([...before, ...after], hints);
  return [...new Map([...wanted, ...old, ...wanted])].flatMap(([key, object]): Change[] => {
    const [from, to] = [old.get(key), wanted.get(key)];
    if (sameJson(from, to)) return [];
    const hook = annotationOf(object, 'helm.sh/hook');
    return [
      {
        object: identityOf(object, namespace),
        action: from === undefined ? 'add' : to === undefined ? 'remove' : 'change',
        ...(hook !== undefined && { hook }),
        diff: printer.diff(from, to),
      },
    ];
  });
}

export interface DiffPrinter {
  diff(from: JsonObject | undefined, to: JsonObject | undefined): string[];
  hide(text: string): string;
}

/** Prints diffs without what the Secrets among these objects hold. */
export function diffPrinter(
  objects: readonly JsonObject[],
  { values = [], secrets = [] }: SecretHints = {},
): DiffPrinter {
  const all = secretsAmong([...objects, ...secrets], values);
  const [encodings, escapedIn] = [encodingsOf(all), escapedFormsFinder(all)];
  return {
    diff(from, to) {
      const text = stringifyJson([from, to]);
      const present = [
        ...encodings.filter((encoding) => text.includes(JSON.stringify(encoding).slice(1, -1))),
        ...escapedIn(textsIn([from ?? null, to ?? null]).join('\0')),
      ];
      return unified(print(from, to, 'old', present), print(to, from, 'new', present));
    },
    hide: (text) => hideAll(text, [...encodings, ...escapedIn(text)]),
  };
}

/** kubectl and other tools keep what they last applied in an annotation. */
function isCopyOfSecret(text: string): boolean {
  return /"kind": ?"Secret"/.test(text) && /"(data|stringData)":/.test(text);
}

/** The object as YAML, with secrets hidden. Kinds, names and the keys of maps always show. */
function print(
  object: JsonObject | undefined,
  other: JsonObject | undefined,
  age: string,
  encodings: readonly string[],
): string {
  if (object === undefined) return '';
  const shown = mapLeaves(object, (value, path) => {
    const whole = isSecret(object) && (path[0] === 'data' || path[0] === 'stringData');
    const conceal = (text: string): string =>
      whole || isCopyOfSecret(text) ? hidden : hideAll(text, encodings);
    const text = conceal(String(value));
    if (text === String(value)) return value;
    // A change must show even where all that has changed is hidden.
    const counterpart = counterpartAt(object, other, path);
    const looksTheSame = whole ? other !== undefined : conceal(textAt(counterpart) ?? '') === text;
    return looksTheSame && !sameJson(value, counterpart) ? text.replaceAll(hidden, `(hidden, ${age})`) : text;
  });
  const { name, namespace } = objectAt(object, 'metadata') ?? {};
  const metadata = { ...objectAt(shown, 'metadata'), name, namespace };
  return stringify(
    { ...shown, apiVersion: object.apiVersion, kind: object.kind, metadata },
    { lineWidth: 0, sortMapEntries: true, aliasDuplicateObjects: false },
  );
}

/** What the other object has at this path. An item with a name is found by that, wherever it has moved. */
function counterpartAt(
  own: Json | undefined,
  other: Json | undefined,
  [key, ...rest]: FieldPath,
): Json | undefined {
  if (key === undefined) return other;
  const name = typeof key === 'number' ? textAt(own, key, 'name') : undefined;
  const next =
    name === undefined ? valueAt(other, key) : listAt(other).find((item) => textAt(item, 'name') === name);
  return counterpartAt(valueAt(own, key), next, rest);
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
