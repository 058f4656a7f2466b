// Sprig is made for pipelines, so the text to work on comes last.
import { takes, zeroOrMore, type Builtin, type Call, type Library } from '../call.ts';
import { joined, toText } from '../print.ts';
import { Dict, type Value } from '../values.ts';
import { charactersOf, piecesOf, repeated, trimmed, withoutPrefix, withoutSuffix } from './strings.ts';

const letters = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';
const digits = '0123456789';

export const sprigStrings: Library = {
  toString: takes(1, (call) => toText(call.value(0), call.budget)),
  toStrings: takes(1, (call) => textsOf(call.list(0), call)),
  trim: onText((text) => text.trim()),
  trimAll: takes(2, (call) => trimmed(call.text(1), call.text(0))),
  trimPrefix: takes(2, (call) => withoutPrefix(call.text(1), call.text(0))),
  trimSuffix: takes(2, (call) => withoutSuffix(call.text(1), call.text(0))),
  nospace: onText((text) => text.replace(/\s/g, '')),
  upper: onText((text) => text.toUpperCase()),
  lower: onText((text) => text.toLowerCase()),
  title: onText((text) => text.replace(/(?<![\p{L}\p{N}_])\p{L}/gu, (letter) => letter.toUpperCase())),
  untitle: onText((text) => text.replace(/(?<!\S)\S/gu, (letter) => letter.toLowerCase())),
  snakecase: onText((text) => wordsOf(text).join('_').toLowerCase()),
  kebabcase: onText((text) => wordsOf(text).join('-').toLowerCase()),
  camelcase: onText((text) =>
    text.replace(/(?:^|[-_ ])([^-_ ])/gu, (_, letter: string) => letter.toUpperCase()),
  ),
  repeat: takes(2, (call) => repeated(call.text(1), call.integer(0), call.budget)),
  substr: takes(3, (call) =>
    call.text(2).slice(Math.max(call.integer(0), 0), call.integer(1) < 0 ? undefined : call.integer(1)),
  ),
  trunc: takes(2, (call) =>
    call.integer(0) < 0 ? call.text(1).slice(call.integer(0)) : call.text(1).slice(0, call.integer(0)),
  ),
  abbrev: takes(2, (call) => {
    const [width, text] = [call.integer(0), call.text(1)];
    return width < 4 || text.length <= width ? text : `${text.slice(0, width - 3)}...`;
  }),
  contains: takes(2, (call) => call.text(1).includes(call.text(0))),
  hasPrefix: takes(2, (call) => call.text(1).startsWith(call.text(0))),
  hasSuffix: takes(2, (call) => call.text(1).endsWith(call.text(0))),
  quote: takes(zeroOrMore, (call) => spaced(call, (text) => JSON.stringify(text))),
  squote: takes(zeroOrMore, (call) => spaced(call, (text) => `'${text}'`)),
  cat: takes(zeroOrMore, (call) => spaced(call, (text) => text)),
  indent: takes(2, indented),
  nindent: takes(2, (call) => `\n${indented(call)}`),
  replace: takes(3, (call) =>
    joined(piecesOf(call.text(2), call.text(0), -1, call.budget), call.text(1), call.budget),
  ),
  plural: takes(3, (call) => call.text(call.integer(2) === 1 ? 0 : 1)),
  splitList: takes(2, (call) => piecesOf(call.text(1), call.text(0), -1, call.budget)),
  split: takes(2, (call) => numbered(piecesOf(call.text(1), call.text(0), -1, call.budget))),
  splitn: takes(3, (call) => numbered(piecesOf(call.text(2), call.text(0), call.integer(1), call.budget))),
  join: takes(2, (call) => joined(textsOf([call.value(1)].flat(), call), call.text(0), call.budget)),
  base: onText((path) => segmentsOf(path).at(-1) ?? (path === '' ? '.' : '/')),
  dir: onText((path) => cleaned(path.slice(0, path.lastIndexOf('/') + 1))),
  ext: onText((path) =>
    path.lastIndexOf('.') > path.lastIndexOf('/') ? path.slice(path.lastIndexOf('.')) : '',
  ),
  clean: onText(cleaned),
  isAbs: onText((path) => path.startsWith('/')),
  randAlpha: takes(1, (call) => randomText(call, letters, call.integer(0))),
  randNumeric: takes(1, (call) => randomText(call, digits, call.integer(0))),
  randAlphaNum: takes(1, (call) => randomText(call, letters + digits, call.integer(0))),
  uuidv4: takes(0, (call) =>
    'xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx'.replace(/[xy]/g, (placeholder) =>
      randomText(call, placeholder === 'x' ? `${digits}abcdef` : '89ab', 1),
    ),
  ),
};

function onText(change: (text: string) => Value): Builtin {
  return takes(1, (call) => {
    call.budget.spend(call.text(0).length / 8);
    return change(call.text(0));
  });
}

/** Nil is left out. */
function textsOf(values: readonly Value[], { budget }: Call): string[] {
  return values.flatMap((value) => (value === null ? [] : toText(value, budget)));
}

function spaced(call: Call, change: (text: string) => string): string {
  return joined(textsOf(call.values, call).map(change), ' ', call.budget);
}

function indented(call: Call): string {
  const margin = repeated(' ', call.integer(0), call.budget);
  return margin + joined(piecesOf(call.text(1), '\n', -1, call.budget), `\n${margin}`, call.budget);
}

function wordsOf(text: string): string[] {
  return text.split(/[-_ ]|(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/u);
}

function numbered(pieces: readonly string[]): Dict {
  return Dict.of(pieces.map((piece, index) => [`_${index}`, piece]));
}

function segmentsOf(path: string): string[] {
  return path.split('/').filter((segment) => segment !== '');
}

function cleaned(path: string): string {
  const root = path.startsWith('/') ? '/' : '';
  const kept: string[] = [];
  for (const segment of segmentsOf(path)) {
    if (segment === '..' && (kept.at(-1) ?? (root || '..')) !== '..') kept.pop();
    else if (segment !== '.') kept.push(segment);
  }
  return root + kept.join('/') || '.';
}

function randomText({ env, budget }: Call, alphabet: string, length: number): string {
  const blanks = charactersOf(repeated(' ', length, budget), budget);
  return blanks.map(() => alphabet.charAt(env.random() * alphabet.length)).join('');
}
