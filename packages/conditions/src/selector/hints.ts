import type { Cursor } from '../cursor.ts';
import { ParseError } from '../parse-error.ts';
import { shorten } from '../display.ts';

const byType = 'status.conditions.#(type=="Ready").status';

/** Syntax from other languages, by how it starts, with the hint to give. The first match counts. */
const hints: readonly (readonly [RegExp, string])[] = [
  [
    /^(\|\||or\b)/i,
    "For OR, write 'path in (a, b)', use commas in a failure condition, or write 'cel: a || b'.",
  ],
  [/^(&|and\b)/i, "Write AND as '&&'."],
  [/^(not\s*in|!\s*in)\b/i, "Write 'notin', in lower case, as in 'status.phase notin (Failed, Error)'."],
  [/^in\b/i, "Write 'in', in lower case, as in 'status.phase in (Running, Succeeded)'."],
  [/^\[\?/, `Pick a list entry with a query, as in '${byType}'.`],
  [/^\[\d/, "Write an index after a dot, as in 'status.conditions.0.type'."],
  [
    /^\[["']/,
    String.raw`Write a key after a dot and escape its own dots: 'metadata.labels.example\.com/tier'.`,
  ],
  [/^(\[|\*|\?)/, `There are no wildcards: pick one entry, as in '${byType}', or use 'cel:'.`],
  [/^[{$.]/, "A condition is not a JSONPath: write 'status.phase == Active', with no braces or leading dot."],
  [/^(=~|!~|~)/, `For a regular expression, write 'cel: self.status.phase.matches("^Run")'.`],
  [/^=>/, "Write '>='."],
  [/^=</, "Write '<='."],
  [/^(<>|!==|=!)/, "Write '!='."],
  [/^(=|(is|eq|equals)\b)/, "Write '==' once between the path and the value."],
  [
    /^:/,
    String.raw`Compare with '==', start CEL with 'cel:' in lower case, or write a colon in a key as '\:'.`,
  ],
  [/^\(/, "The only function is 'ready()', and clauses take no parentheses. For more, use 'cel:'."],
];

/** The error for finding something other than `wanted` at the cursor. */
export function unexpected(cursor: Cursor, wanted: string, fix: string): ParseError {
  const { rest } = cursor;
  const found = /^(?:[\p{L}\d]+|[=!<>&|~]+|.)/su.exec(rest)?.[0];
  return new ParseError(
    cursor.offset,
    `expected ${wanted}, found ${found === undefined ? 'the end' : `'${shorten(found, 30)}'`}`,
    hints.find(([start]) => start.test(rest))?.[1] ?? fix,
  );
}
