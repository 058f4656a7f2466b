import {
  entriesOf,
  isJsonObject,
  sameJson,
  stringifyJson,
  valueAt,
  type FieldPath,
  type Json,
} from '@belay/core';

export interface Difference {
  readonly path: FieldPath;
  readonly message: string;
}

/** Where `actual` is not as expected. A map may have more keys than are expected, and null expects no value. */
export function differences(expected: Json, actual: Json | undefined, path: FieldPath = []): Difference[] {
  if (isJsonObject(expected) && isJsonObject(actual))
    return entriesOf(expected).flatMap(([key, item]) =>
      differences(item, valueAt(actual, key), [...path, key]),
    );
  if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length)
    return expected.flatMap((item, index) => differences(item, actual[index], [...path, index]));
  if (sameJson(expected, actual ?? null)) return [];
  const isText = typeof expected === 'string' && typeof actual === 'string';
  return [{ path, message: isText ? firstDifference(expected, actual) : contrast(expected, actual) }];
}

function contrast(expected: Json | undefined, actual: Json | undefined): string {
  return `expected ${shown(expected)}, but found ${shown(actual)}`;
}

/** Of long texts, only the line and the part of it where they part. */
function firstDifference(expected: string, actual: string): string {
  let offset = 0;
  while (expected[offset] === actual[offset]) offset++;
  const lines = expected.slice(0, offset).split('\n');
  const from = offset - Math.min(lines.at(-1)?.length ?? 0, 80);
  const part = (text: string): string | undefined =>
    from > 0 && from === text.length ? undefined : /^.*\n?/.exec(text.slice(from))?.[0];
  const place = from === 0 ? '' : `in line ${lines.length}, `;
  return place + contrast(part(expected), part(actual));
}

function shown(value: Json | undefined): string {
  const text = value === undefined || value === null ? 'nothing' : stringifyJson(value);
  return text.length > 300 ? `${text.slice(0, 300)}...` : text;
}
