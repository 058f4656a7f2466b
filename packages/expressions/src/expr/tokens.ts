import { excerpt, syntaxError } from '../errors.ts';

export type Token = { readonly offset: number; readonly text: string } & (
  | { readonly kind: 'name' | 'symbol' | 'end' }
  | { readonly kind: 'literal'; readonly value: string | bigint | number }
);

const blank = /\s+|\/\/.*|\/\*[^]*?\*\//y;
const name = /[\p{L}_$][\p{L}\p{N}_$]*/uy;
const integer = /0[xX][\da-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+/y;
const decimal = /(?:\d[\d_]*(?:\.(?!\.)[\d_]*)?|\.\d[\d_]*)(?:[eE][+-]?\d+)?/y;
const symbol = /#[a-z]*|\?\?|\?\.(?!\d)|\.\.|\*\*|[=!<>]=|&&|\|\||[-+*/%^<>!?:,.;|=@()[\]{}]/y;
const escape =
  /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|u\{([\da-fA-F]{1,6})\}|U([\da-fA-F]{8})|([0-3][0-7]{2})|([^]))/g;
const escaped = new Map(
  Object.entries({ a: '\u0007', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' }),
);

export function tokensOf(source: string): Token[] {
  const tokens: Token[] = [];
  for (let offset = 0; offset < source.length;) {
    const skipped = matchAt(blank, source, offset);
    const token = skipped === undefined ? tokenAt(source, offset) : undefined;
    if (token) tokens.push(token);
    offset += (token?.text ?? skipped ?? '').length;
  }
  return tokens;
}

function tokenAt(source: string, offset: number): Token {
  if (/["'`]/.test(source.charAt(offset))) return stringAt(source, offset);
  const number = matchAt(integer, source, offset) ?? matchAt(decimal, source, offset);
  if (number !== undefined)
    return { kind: 'literal', offset, text: number, value: numberOf(number, source, offset) };
  const word = matchAt(name, source, offset);
  if (word !== undefined) return { kind: 'name', offset, text: word };
  const sign = source.startsWith('/*', offset) ? undefined : matchAt(symbol, source, offset);
  if (sign !== undefined) return { kind: 'symbol', offset, text: sign };
  const remedy = /[‘’“”]/.test(source.charAt(offset)) ? 'Use straight quotes.' : undefined;
  throw syntaxError(source, offset, `unexpected ${excerpt(source.charAt(offset))}`, remedy);
}

function numberOf(text: string, source: string, offset: number): bigint | number {
  const digits = text.replaceAll('_', '');
  const isWhole = /^(0[xob].+|\d+)$/i.test(digits);
  if (!Number.isFinite(Number(digits)) || (isWhole && BigInt(digits) >= 2n ** 63n)) {
    throw syntaxError(source, offset, `${excerpt(text)} is not a number that fits 64 bits`);
  }
  return isWhole ? BigInt(digits) : Number(digits);
}

function stringAt(source: string, offset: number): Token {
  const end = endOfString(source, offset);
  if (end < 0) throw syntaxError(source, offset, 'this string is not closed');
  const text = source.slice(offset, end);
  const body = text.slice(1, -1);
  if (text.startsWith('`')) return { kind: 'literal', offset, text, value: body };
  const value = body.replace(escape, (whole: string, ...groups: (string | undefined)[]) => {
    const [octal, letter] = groups.slice(4, 6);
    if (letter !== undefined && /["'\\?`]/.test(letter)) return letter;
    const code = octal ? parseInt(octal, 8) : parseInt(groups.slice(0, 4).join(''), 16);
    const character = code <= 0x10_ff_ff ? String.fromCodePoint(code) : escaped.get(letter ?? '');
    if (character !== undefined) return character;
    const remedy = 'Double the backslash, or put the string in backticks.';
    throw syntaxError(source, offset, `unknown escape ${excerpt(whole)}`, remedy);
  });
  return { kind: 'literal', offset, text, value };
}

/** The offset after the quote that closes the one at `start`, or -1. */
export function endOfString(text: string, start: number): number {
  const quote = text[start];
  for (let offset = start + 1; offset < text.length; offset++) {
    if (text[offset] === quote) return offset + 1;
    if (text[offset] === '\\' && quote !== '`') offset++;
  }
  return -1;
}

/** The offset of the `}}` that ends an expression tag, or -1. Braces of its own maps and strings do not end it. */
export function endOfExpression(text: string): number {
  let depth = 0;
  for (let offset = 0; offset < text.length; offset++) {
    const character = text.charAt(offset);
    if (depth === 0 && text.startsWith('}}', offset)) return offset;
    if (character === '{') depth++;
    if (character === '}') depth--;
    if (!`"'\``.includes(character)) continue;
    const end = endOfString(text, offset);
    if (end < 0) break;
    offset = end - 1;
  }
  // It is unbalanced, and the parser will say where.
  return text.indexOf('}}');
}

function matchAt(pattern: RegExp, source: string, offset: number): string | undefined {
  pattern.lastIndex = offset;
  return pattern.exec(source)?.[0];
}
