import { entriesOf, isJsonObject, listAt, objectAt, textAt, type Json, type JsonObject } from '@belay/core';
import type { Release } from '../records/history.ts';
import { objectsIn, type Api } from '../records/manifest.ts';
import { manifestOf, type Revision } from '../records/revision.ts';

const hidden = '(hidden)';
/** Hiding less would garble every message, and so give the value away. */
const shortest = 4;
/** From this length on, a match is no accident even inside a word. */
const unmistakable = 8;

/** Every text and long number in a tree of values. */
export function textsIn(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(textsIn);
  if (isJsonObject(value)) return entriesOf(value).flatMap(([, item]) => textsIn(item));
  if (typeof value === 'string') return [value];
  return (typeof value === 'number' || typeof value === 'bigint') && String(value).length > 5
    ? [String(value)]
    : [];
}

export function isSecret(object: JsonObject): boolean {
  return object.kind === 'Secret' && textAt(object, 'apiVersion') === 'v1';
}

export function contentsOfSecret(secret: JsonObject): string[] {
  const encoded = textsIn(objectAt(secret, 'data'));
  return [
    ...textsIn(objectAt(secret, 'stringData')),
    ...encoded.map((text) => Buffer.from(text, 'base64').toString()),
  ];
}

/** A text without these values, whether whole, line by line, escaped or in base64. */
export function withoutValues(text: string, values: Iterable<string>): string {
  const spellings = [...new Set(values)].flatMap((value) =>
    value.length < shortest || /^(true|false|null|[Ss]ecrets?)$/.test(value)
      ? []
      : [
          value,
          JSON.stringify(value).slice(1, -1),
          Buffer.from(value).toString('base64'),
          ...value.split('\n').flatMap((line) => (line.trim().length < unmistakable ? [] : line.trim())),
        ],
  );
  let result = text;
  for (const spelling of spellings
    .filter((found) => text.includes(found))
    .toSorted((a, b) => b.length - a.length)) {
    const literal = spelling.replace(/\W/g, '\\$&');
    result = result.replaceAll(
      spelling.length < unmistakable ? new RegExp(`(?<![a-z\\d])${literal}(?![a-z\\d])`, 'g') : spelling,
      hidden,
    );
  }
  return result;
}

/** An address without the two parts that carry passwords and signed tokens. */
export function withoutCredentials(address: string): string {
  return address.includes('://') ? address.replace(/(?<=\/\/)[^/]*@|\?.*/g, '') : address;
}

/** Helm's error, fit for a log. It quotes whole objects, and a chart may make up secrets that no input holds. */
export function censor(error: string, values: Iterable<string>): string {
  const text = withoutValues(withoutQuotedObjects(error), values)
    .replace(/(:\/\/)[^/\s"@]*@/g, `$1${hidden}@`)
    .replace(/(:\/\/[^\s"?]*\?)[^\s"]+/g, `$1${hidden}`)
    .replace(/(failed parsing --set\S* data)[^]*/, '$1')
    .replace(/(?:map\[(?!string\])|\{\\*"|, error found in #|&value\.).*/g, ` ${hidden}`);
  return /secret/i.test(text)
    ? text.replace(/(Invalid value|Unsupported value): "(?:[^"\\]|\\.)*"/g, `$1: ${hidden}`)
    : text;
}

/** A refused patch is quoted whole, and the reason comes after it. */
export function withoutQuotedObjects(error: string): string {
  return error.replace(/(?<=Invalid value: )"(?:\{|map\[)(?:[^"\\]|\\.)*"(?=: )/g, hidden);
}

/** The values and the Secrets that these records hold, but not the words that name the release. */
export function secretsOf(
  revisions: readonly (Revision | undefined)[],
  { name, namespace }: Release,
  spared: ReadonlySet<unknown> = new Set(),
): string[] {
  return revisions
    .flatMap((revision) => [
      ...textsIn(objectAt(revision?.body, 'config')).filter((text) => !spared.has(text)),
      ...renderedIn(revision, ({ kind }) => kind === 'Secret').flatMap(contentsOfSecret),
    ])
    .filter((text) => text !== name && text !== namespace);
}

/** What these records' objects are called. Often they come from values, and no error makes sense without them. */
export function namesIn(revisions: readonly (Revision | undefined)[]): Set<string | undefined> {
  return new Set(
    revisions
      .flatMap((revision) => renderedIn(revision))
      .flatMap((object) => [
        textAt(object, 'apiVersion'),
        textAt(object, 'kind'),
        textAt(object, 'metadata', 'name'),
        textAt(object, 'metadata', 'namespace'),
      ]),
  );
}

function renderedIn(revision: Revision | undefined, wanted?: (api: Api) => boolean): JsonObject[] {
  const hooks = listAt(revision?.body, 'hooks').map((hook) => textAt(hook, 'manifest') ?? '');
  return [manifestOf(revision), ...hooks].flatMap((manifest) => objectsIn(manifest, wanted));
}
