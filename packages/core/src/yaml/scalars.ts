import { isBlank, isSpace, type Source } from './source.ts';
import { scalarNode, type ScalarNode } from './tree.ts';

/** The indentation of what is inside brackets, where none is needed. */
export const inBrackets = -Infinity;

/** Unquoted text. It goes on over the lines that are indented more than `indent`. */
export function readPlain(source: Source, indent: number): ScalarNode {
  const { text, offset: start } = source;
  source.offset = endOfPlainLine(text, start, indent);
  for (;;) {
    const resumed = continuation(source, indent);
    const end = resumed === undefined ? undefined : endOfPlainLine(text, resumed, indent);
    if (end === undefined || end === resumed) break;
    source.offset = end;
  }
  const written = text.slice(start, source.offset);
  return scalarNode('plain', start, written.includes('\n') ? written.replace(/[ \t\n]+/g, fold) : written);
}

/** Where the unquoted text on one line ends, without the spaces after it. */
function endOfPlainLine(text: string, start: number, indent: number): number {
  let end = start;
  for (let offset = start; ; offset++) {
    const character = text[offset] ?? '\n';
    if (isSpace(character)) continue;
    const stops =
      character === '\n' ||
      (character === ':' && isBlank(text[offset + 1])) ||
      (character === '#' && isBlank(text[offset - 1])) ||
      (indent === inBrackets && ',[]{}'.includes(character));
    if (stops) return end;
    end = offset + 1;
  }
}

/** Where the next line's text starts, if this line is over and that one is indented enough. */
function continuation(source: Source, indent: number): number | undefined {
  const { text } = source;
  let lineStart: number | undefined;
  let offset = source.offset;
  for (; offset < text.length && isBlank(text[offset]); offset++) {
    if (text[offset] === '\n') lineStart = offset + 1;
  }
  if (lineStart === undefined || source.endsDocument(offset)) return undefined;
  return spacesAt(text, lineStart) > indent ? offset : undefined;
}

/** A stretch of white space: one line break is a space, and each further one is kept. */
function fold(white: string): string {
  return white.includes('\n') ? laterBreaks(white) || ' ' : white;
}

function laterBreaks(white: string): string {
  return white.replace(/[^\n]+/g, '').slice(1);
}

const escapes = new Map(
  Object.entries({
    0: '\0',
    a: '\x07',
    b: '\b',
    t: '\t',
    n: '\n',
    v: '\v',
    f: '\f',
    r: '\r',
    e: '\x1b',
    N: '\x85',
    _: '\xa0',
    L: '\u2028',
    P: '\u2029',
  }),
);
const escapeOrWhite = /\\(?:\n[ \t\n]*|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[^])|[ \t\n]+/g;

/** Text in single or double quotes. Its further lines need no indentation. */
export function readQuoted(source: Source): ScalarNode {
  const start = source.offset;
  const double = source.next === '"';
  const end = closingQuote(source);
  const written = source.text.slice(start + 1, end);
  source.offset = end + 1;
  // A forgotten quote makes the next opening one, lines later, pass for the closing one.
  if (written.includes('\n') && !' \t\n,]}:#'.includes(source.next ?? '')) throw unclosedQuote(source, start);
  if (!/[\\\n']/.test(written)) return scalarNode('quoted', start, written);
  const text = double
    ? written.replace(escapeOrWhite, (found, index: number) => unescaped(source, found, start + 1 + index))
    : written.replace(/[ \t\n]+/g, fold).replaceAll("''", "'");
  return scalarNode('quoted', start, text);
}

function closingQuote(source: Source): number {
  const { text, offset: start, next: quote } = source;
  for (let offset = start + 1; !source.endsDocument(offset); offset++) {
    const character = text[offset];
    const escaping = quote === '"' ? character === '\\' : character === "'" && text[offset + 1] === "'";
    if (escaping) offset++;
    else if (character === quote) return offset;
  }
  throw unclosedQuote(source, start);
}

function unclosedQuote(source: Source, start: number): Error {
  return source.error('this quote is never closed', undefined, start);
}

function unescaped(source: Source, found: string, offset: number): string {
  if (!found.startsWith('\\')) return fold(found);
  const letter = found.charAt(1);
  if (letter === '\n') return laterBreaks(found);
  if (' \t"\'\\/'.includes(letter)) return letter;
  const code = Number.parseInt(found.slice(2), 16);
  const character = code <= 0x10ffff ? String.fromCodePoint(code) : escapes.get(letter);
  if (character !== undefined) return character;
  throw source.error('unknown escape', 'Double the backslash, or use single quotes.', offset);
}

const blockHeader = /([|>])([+-]?)([1-9]?)([+-]?)[ \t]*(?:#[^\n]*)?(?=\n)/y;

/** A `|` or `>` block inside a collection that is indented by `indent`. Stops at its last line break. */
export function readBlockScalar(source: Source, indent: number): ScalarNode {
  const start = source.offset;
  const [, style, early, digit, late] = source.take(blockHeader) ?? [];
  if (style === undefined || (early && late)) {
    const remedy = 'Start the text on the next line, or put it in quotes.';
    throw source.error('unexpected text after | or >', remedy, start);
  }
  const margin = digit ? Math.max(indent, 0) + Number(digit) : marginOf(source, indent);
  const lines = blockLines(source, margin);
  const filled = lines.slice(0, lines.findLastIndex((line) => line !== '') + 1);
  const body = style === '|' ? filled.join('\n') : foldLines(filled);
  const chomping = early || late;
  const lastBreak = filled.length > 0 && chomping !== '-' ? 1 : 0;
  const tail = '\n'.repeat(lastBreak + (chomping === '+' ? lines.length - filled.length : 0));
  return scalarNode(style === '|' ? 'literal' : 'folded', start, body + tail);
}

/** The widest indentation up to the first line with text. */
function marginOf({ text, offset }: Source, indent: number): number {
  let margin = Math.max(indent + 1, 1);
  for (let end = offset; text[end] === '\n';) {
    const spaces = spacesAt(text, end + 1);
    margin = Math.max(margin, spaces);
    end += spaces + 1;
  }
  return margin;
}

function blockLines(source: Source, margin: number): string[] {
  const { text } = source;
  const lines: string[] = [];
  for (let start = source.offset + 1; start < text.length; start = source.offset + 1) {
    const spaces = spacesAt(text, start);
    if (spaces < margin && text[start + spaces] !== '\n') break;
    source.offset = text.indexOf('\n', start);
    lines.push(text.slice(start + margin, source.offset));
  }
  return lines;
}

/** The break between two lines is folded unless one of them is indented further. */
function foldLines(lines: readonly string[]): string {
  let text = '';
  let previous: string | undefined;
  let breaks = 0;
  for (const line of lines) {
    if (line !== '') {
      const folds = previous !== undefined && !isSpace(previous[0]) && !isSpace(line[0]);
      text += (folds ? '\n'.repeat(breaks - 1) || ' ' : '\n'.repeat(breaks)) + line;
      previous = line;
      breaks = 0;
    }
    breaks++;
  }
  return text;
}

function spacesAt(text: string, start: number): number {
  let end = start;
  while (text[end] === ' ') end++;
  return end - start;
}
