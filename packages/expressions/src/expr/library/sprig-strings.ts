// Sprig is made for pipelines, so the text to work on comes last.
import { sliceBytes } from '../../bytes.ts';
import { takes, zeroOrMore, type Call, type Library } from '../call.ts';
import { joined, toText } from '../print.ts';
import { Dict, type Value } from '../values.ts';
import {
  onText,
  piecesOf,
  repeated,
  replaced,
  trimmed,
  whiteSpace,
  withoutPrefix,
  withoutSuffix,
} from './strings.ts';

const trimAll = takes(2, (call) => trimmed(call.text(1), call.text(0), call.budget));

const paths = {
  base: onText((path) => segmentsOf(path).at(-1) ?? (path === '' ? '.' : '/')),
  dir: onText((path) => cleaned(path.slice(0, path.lastIndexOf('/') + 1))),
  ext: onText((path) =>
    path.lastIndexOf('.') > path.lastIndexOf('/') ? path.slice(path.lastIndexOf('.')) : '',
  ),
  clean: onText(cleaned),
  isAbs: onText((path) => path.startsWith('/')),
};

export const sprigStrings: Library = {
  hello: takes(0, () => 'Hello!'),
  toString: takes(1, (call) => toText(call.value(0), call.budget)),
  toStrings: takes(1, (call) => textsOf([call.value(0)].flat(), call)),
  trim: takes(1, (call) => trimmed(call.text(0), whiteSpace, call.budget)),
  trimAll,
  trimall: trimAll,
  trimPrefix: takes(2, (call) => withoutPrefix(call.text(1), call.text(0))),
  trimSuffix: takes(2, (call) => withoutSuffix(call.text(1), call.text(0))),
  nospace: onText((text) => text.replace(/\p{White_Space}/gu, '')),
  repeat: takes(2, (call) => repeated(call.text(1), call.integer(0), call.budget)),
  substr: takes(3, (call) =>
    sliceBytes(
      call.text(2),
      call.budget,
      Math.max(call.integer(0), 0),
      call.integer(1) < 0 ? undefined : call.integer(1),
    ),
  ),
  trunc: takes(2, (call) => {
    const count = call.integer(0);
    return count < 0
      ? sliceBytes(call.text(1), call.budget, count)
      : sliceBytes(call.text(1), call.budget, 0, count);
  }),
  contains: takes(2, (call) => call.text(1).includes(call.text(0))),
  hasPrefix: takes(2, (call) => call.text(1).startsWith(call.text(0))),
  hasSuffix: takes(2, (call) => call.text(1).endsWith(call.text(0))),
  quote: takes(zeroOrMore, (call) => spaced(call, quoted)),
  squote: takes(zeroOrMore, (call) => spaced(call, (text) => `'${text}'`)),
  cat: takes(zeroOrMore, (call) => spaced(call, (text) => text)),
  indent: takes(2, indented),
  nindent: takes(2, (call) => `\n${indented(call)}`),
  replace: takes(3, (call) => replaced(call.text(2), [call.text(0), call.text(1)], call.budget)),
  plural: takes(3, (call) => call.text(call.integer(2) === 1 ? 0 : 1)),
  splitList: takes(2, (call) => piecesOf(call.text(1), call.text(0), -1, call.budget)),
  split: takes(2, (call) => numbered(piecesOf(call.text(1), call.text(0), -1, call.budget))),
  splitn: takes(3, (call) => numbered(piecesOf(call.text(2), call.text(0), call.integer(1), call.budget))),
  join: takes(2, (call) => joined(textsOf([call.value(1)].flat(), call), call.text(0), call.budget)),
  ...paths,
  osBase: paths.base,
  osDir: paths.dir,
  osExt: paths.ext,
  osClean: paths.clean,
  osIsAbs: paths.isAbs,
};

/** Nil is left out. */
export function textsOf(values: readonly Value[], { budget }: Call): string[] {
  return values.flatMap((value) => (value === null ? [] : toText(value, budget)));
}

function spaced(call: Call, change: (text: string) => string): string {
  return joined(textsOf(call.values, call).map(change), ' ', call.budget);
}

function indented(call: Call): string {
  const margin = repeated(' ', call.integer(0), call.budget);
  return margin + joined(piecesOf(call.text(1), '\n', -1, call.budget), `\n${margin}`, call.budget);
}

/** As a string in Go's source. */
function quoted(text: string): string {
  const escape = (character: string): string => {
    const letter = 'abfnrtv"\\'['\u0007\b\f\n\r\t\v"\\'.indexOf(character)];
    const code = character.codePointAt(0) ?? 0;
    const [prefix, width] = code < 0x80 ? ['x', 2] : code < 0x1_00_00 ? ['u', 4] : ['U', 8];
    return `\\${letter ?? prefix + code.toString(16).padStart(width, '0')}`;
  };
  return `"${text.replace(/["\\]|[^ \p{L}\p{M}\p{N}\p{P}\p{S}]/gu, escape)}"`;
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
