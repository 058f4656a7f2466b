import { randomUUID } from 'node:crypto';
import { entriesOf, exactInteger, isJsonObject, type Json } from './json.ts';

// On Node 20, JSON.parse and JSON.stringify give no access to a number's digits. So long integers pass through them as
// strings that start with a random sentinel, which no input can contain.
const sentinel = randomUUID();
const taggedInteger = new RegExp(`"${sentinel}(-?\\d+)"`, 'g');
const mayHoldLongInteger = /(?:^|[:,[\s])-?\d{16}/;
/** Beyond 20 digits nothing fits 64 bits, and Go reads a float too. */
const longInteger = /^-?[1-9]\d{15,19}$/;

/** `JSON.parse` that keeps 64-bit integers exact. */
export function parseJson(text: string): Json {
  const parse: (source: string, reviver?: (key: string, value: Json) => Json) => Json = JSON.parse;
  if (!mayHoldLongInteger.test(text)) return parse(text);
  return parse(tagLongIntegers(text), (_key, value) =>
    typeof value === 'string' && value.startsWith(sentinel)
      ? exactInteger(BigInt(value.slice(sentinel.length)))
      : value,
  );
}

function tagLongIntegers(text: string): string {
  // A number before a colon stays as it is, since quoting it would turn invalid JSON into a valid key.
  const quoteOrNumber = /"|-?\d[\d.eE+-]*(?:\s*:)?/g;
  let tagged = '';
  let copied = 0;
  for (let token; (token = quoteOrNumber.exec(text));) {
    if (token[0] === '"') quoteOrNumber.lastIndex = endOfString(text, token.index);
    if (!longInteger.test(token[0])) continue;
    tagged += `${text.slice(copied, token.index)}"${sentinel}${token[0]}"`;
    copied = quoteOrNumber.lastIndex;
  }
  return tagged + text.slice(copied);
}

/** By hand, because a pattern for a whole string overflows the stack on a long one. */
function endOfString(text: string, start: number): number {
  let offset = start + 1;
  while (offset < text.length && text[offset] !== '"') offset += text[offset] === '\\' ? 2 : 1;
  return offset + 1;
}

/** `JSON.stringify` that writes a `bigint` digit for digit. */
export function stringifyJson(value: unknown, indent?: number): string {
  try {
    // Several times as fast as with a replacer, and it throws at a bigint.
    return JSON.stringify(value, undefined, indent);
  } catch {
    const replacer = (_key: string, item: unknown): unknown =>
      typeof item === 'bigint' ? `${sentinel}${item}` : item;
    return JSON.stringify(value, replacer, indent).replace(taggedInteger, '$1');
  }
}

/** JSON byte for byte as Go writes it: compact, keys sorted, and `<`, `>` and `&` escaped. */
export function goJson(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(goJson).join(',')}]`;
  if (isJsonObject(value)) {
    const entries = entriesOf(value).toSorted(([a], [b]) => byCodePoint(a, b));
    return `{${entries.map(([key, item]) => `${goJson(key)}:${goJson(item)}`).join(',')}}`;
  }
  return typeof value === 'string' ? htmlEscaped(JSON.stringify(value)) : String(value);
}

/** A JSON text with `<`, `>`, `&` and the line separators escaped, as Go escapes them. */
export function htmlEscaped(json: string): string {
  return json.replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** The reverse, for `<`, `>` and `&`. */
export function htmlUnescaped(json: string): string {
  return json.replace(/\\\\|\\u00(3c|3e|26)/g, (whole, code?: string) =>
    code ? String.fromCodePoint(parseInt(code, 16)) : whole,
  );
}

/** The items of a valid JSON list, or the keys and values of a map in turn, each as it is written but for white space. */
export function jsonChildren(text: string): string[] {
  const children: string[] = [];
  const token = /[",:[\]{}]|[^\s",:[\]{}]+/g;
  let child = '';
  let depth = 0;
  for (let found; (found = token.exec(text));) {
    if (found[0] === '"') token.lastIndex = endOfString(text, found.index);
    const piece = text.slice(found.index, token.lastIndex);
    if (piece === ']' || piece === '}') depth--;
    if (depth > 1 || (depth === 1 && piece !== ',' && piece !== ':')) child += piece;
    else if (child !== '') {
      children.push(child);
      child = '';
    }
    if (piece === '[' || piece === '{') depth++;
  }
  return children;
}

/** Go's order of strings, which differs from JavaScript's beyond the basic plane. */
export function byCodePoint(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a[index] === b[index]) index++;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}

/** Undefined for a text that is not JSON. The parser's message is dropped, since it may quote a secret. */
export function tryParseJson(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}
