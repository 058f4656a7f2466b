import type { Cursor } from '../cursor.ts';
import { ParseError } from '../parse-error.ts';
import { int64 } from '../selector/syntax.ts';
import type { Step } from './syntax.ts';

const controls: Readonly<Record<string, number>> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13, '\\': 92 };
const escapeOrRun = /\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[0-3][0-7]{2}|.?)|[^\\]+/gs;

/** A quoted text or a number, if one comes next. */
export function readLiteral(cursor: Cursor): Step | undefined {
  const start = cursor.offset;
  const number = cursor.take(/[-+\d][\d.]*/y);
  if (number !== undefined) {
    if (Number.isFinite(Number(number))) return { kind: 'constant', value: int64(number) ?? Number(number) };
    throw new ParseError(start, `'${number}' is not a number`, 'Put text in quotes.');
  }

  const quote = cursor.peek(/["']/y);
  if (quote === undefined) return undefined;
  // For kubectl, a quote after any backslash is escaped, even after a doubled one.
  const quoted = cursor.take(/(["'])[^\n]*?(?<!\\)\1/y);
  if (quoted === undefined)
    throw new ParseError(start, 'this quote is never closed', `Add the closing ${quote}.`);
  const bytes = (quoted.slice(1, -1).match(escapeOrRun) ?? []).map((part) => {
    const decoded = bytesOf(part, quote);
    if (decoded === undefined)
      throw new ParseError(start, `'${part}' is not an escape`, 'Double the backslash.');
    return decoded;
  });
  return { kind: 'text', text: Buffer.concat(bytes).toString() };
}

/** Go's escapes. Those for single bytes can add up to one character, hence the bytes. */
function bytesOf(part: string, quote: string): Buffer | undefined {
  if (!part.startsWith('\\')) return Buffer.from(part);
  const escape = part.slice(1);
  if (escape.length <= 1) {
    const code = escape === quote ? quote.charCodeAt(0) : controls[escape];
    return code === undefined ? undefined : Buffer.of(code);
  }
  if (/^\d/.test(escape)) return Buffer.of(parseInt(escape, 8));
  const code = parseInt(escape.slice(1), 16);
  if (escape.startsWith('x')) return Buffer.of(code);
  const isCharacter = code < 0xd800 || (code > 0xdfff && code <= 0x10ffff);
  return isCharacter ? Buffer.from(String.fromCodePoint(code)) : undefined;
}
