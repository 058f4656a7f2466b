import { excerpt, syntaxError } from '../errors.ts';
import { parseTime, rfc3339 } from '../time/layout.ts';

export type Operand = string | number | boolean;

export interface Token {
  readonly offset: number;
  readonly text: string;
  /** Undefined for an operator or a bracket. */
  readonly value: Operand | undefined;
}

export const quotingRemedy = "Put each value in quotes, as in '{{item}}' == 'us-east'.";

/** Either quote closes a string, whichever opened it. */
const token =
  /\s*(?:(0x[\da-fA-F]+|[\d.]+)|(\p{L}[\p{L}\p{N}_.]*)|['"]((?:[^'"\\]|\\[^])*)['"]|\[([^\]]*)\]|(\*\*|[=!]~|[=!<>]=|&&|\|\||<<|>>|\?\?|[-+*/%&|^~!<>?:,()])|(\S))/uy;

const dateLayouts = [
  rfc3339,
  '2006-01-02',
  '2006-01-02 15:04',
  '2006-01-02 15:04:05',
  '2006-01-02 15:04:05-07:00',
  '2006-01-02T15Z0700',
  '2006-01-02T15:04Z0700',
  'Mon Jan _2 15:04:05 2006',
  'Mon Jan _2 15:04:05 MST 2006',
  'Mon Jan 02 15:04:05 -0700 2006',
  '3:04PM',
];

export function tokensOf(source: string): Token[] {
  const tokens: Token[] = [];
  token.lastIndex = 0;
  for (let match; (match = token.exec(source));) {
    const [whole, number, word, quoted, bracketed, , stray] = match;
    const text = whole.trimStart();
    const offset = token.lastIndex - text.length;
    const isBadNumber = number !== undefined && Number.isNaN(Number(number));
    if (stray !== undefined || isBadNumber || word?.includes('.'))
      throw syntaxError(source, offset, `cannot read ${excerpt(text)}`, remedyFor(text));
    const literal = quoted === undefined ? (bracketed ?? wordOf(word)) : stringOf(quoted);
    const value = number === undefined ? literal : Number(number);
    tokens.push({ offset, text: text === 'IN' ? 'in' : text, value });
  }
  return tokens;
}

function remedyFor(unreadable: string): string {
  if (unreadable === '=') return "Compare with '=='.";
  return /['"]/.test(unreadable) ? 'Write a backslash before a quote within a string.' : quotingRemedy;
}

function wordOf(word: string | undefined): Operand | undefined {
  if (word === 'in' || word === 'IN') return undefined;
  return word === 'true' || word === 'false' ? word === 'true' : word;
}

/** A string that is a date stands for its seconds since 1970. */
function stringOf(quoted: string): Operand {
  const text = quoted.replace(/\\([^])/g, '$1');
  if (text.length > 40 || !/\d[-:]\d/.test(text)) return text;
  for (const layout of dateLayouts) {
    const date = parseTime(text, layout);
    if (date) return Math.floor(date.time / 1000);
  }
  return text;
}
