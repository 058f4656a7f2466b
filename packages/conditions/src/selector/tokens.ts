import type { Cursor } from '../cursor.ts';
import { ParseError } from '../parse-error.ts';

export function skipSpace(cursor: Cursor): void {
  cursor.take(/[ \t\r\n]*/y);
}

/** Whether Argo takes this value as it stands. */
export function isLabelValue(value: string): boolean {
  return /^(?:[A-Za-z\d](?:[\w.-]{0,61}[A-Za-z\d])?)?$/.test(value);
}

/** A value in quotes, if one comes next. Double quotes take JSON's escapes, and single quotes none. */
export function readQuoted(cursor: Cursor): string | undefined {
  const start = cursor.offset;
  const quote = cursor.peek(/["']/y);
  if (quote === undefined) return undefined;
  const quoted = cursor.take(/"(?:[^"\\]|\\.)*"|'[^']*'/sy);
  if (quoted === undefined)
    throw new ParseError(start, 'this quote is never closed', `Add the closing ${quote}.`);
  if (quote === "'") return quoted.slice(1, -1);
  try {
    return String(JSON.parse(quoted));
  } catch {
    throw new ParseError(
      start,
      'this is not a JSON string',
      'Double each backslash, or use single quotes, which take no escapes.',
    );
  }
}
