import { entriesOf, isJsonObject, textAt, type Json, type JsonObject } from '@belay/core';
import { isSecret } from './redaction.ts';

const valueWidth = 120;
const sentenceWidth = 300;

/** Untrusted text as one short line, without the control characters that could affect a terminal. */
export function shorten(text: string, width = sentenceWidth): string {
  const line = oneLine(text.slice(0, width)).replace(/\p{Surrogate}$/u, '');
  return text.length > width ? `${line}…` : line;
}

export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029]+ */gu, ' ').trim();
}

/** For people: the value that was found in `object` under `keys`. */
export function showValue(
  object: JsonObject,
  keys: readonly (string | number)[],
  value: Json | undefined,
): string {
  if (value === undefined) return 'missing';
  if (isSecret(object, keys, value)) return 'a hidden value';
  let text = '';
  for (const piece of pieces(value)) {
    text += piece;
    if (text.length > valueWidth) break;
  }
  return shorten(text, valueWidth);
}

/** JSON a little at a time, so that a large value costs no more than a small one. */
function* pieces(value: Json): Generator<string> {
  if (Array.isArray(value)) {
    yield '[';
    for (const [index, item] of value.entries()) {
      if (index > 0) yield ',';
      yield* entryPieces(item);
    }
    yield ']';
  } else if (isJsonObject(value)) {
    yield '{';
    for (const [index, [key, item]] of entriesOf(value).entries()) {
      yield `${index > 0 ? ',' : ''}${JSON.stringify(key)}:`;
      yield* pieces(item);
    }
    yield '}';
  } else {
    yield typeof value === 'string' ? JSON.stringify(value.slice(0, valueWidth)) : String(value);
  }
}

/** A status condition shrinks to `Ready=False`, or its timestamps would fill the line. */
function entryPieces(entry: Json): Iterable<string> {
  const [type, status] = [textAt(entry, 'type'), textAt(entry, 'status')];
  return type === undefined || status === undefined ? pieces(entry) : [`${type}=${status}`];
}
