import type { Cursor } from '../cursor.ts';
import { limits } from '../limits.ts';
import { checkDepth, ParseError } from '../parse-error.ts';
import { unexpected } from './hints.ts';
import type { Path, Query, Segment } from './syntax.ts';
import { readQuoted, skipSpace } from './tokens.ts';

const keyText = /(?:[\p{L}\p{M}\p{N}_/-]|\\.)+/suy;
const queryOperators = ['==', '!=', '!%', '<=', '>=', '<', '>', '%'] as const;
const queryFix = `Write a query as '#(type=="Ready")'.`;

/** Reads segments joined by dots. `depth` counts the queries around them. */
export function readPath(cursor: Cursor, depth = 0): Path {
  const path = [readSegment(cursor, depth)];
  while (cursor.take('.')) {
    // Argo reads `a..b`, as a path through the empty key.
    path.push(cursor.peek('.') ? { kind: 'key', key: '' } : readSegment(cursor, depth));
  }
  return path;
}

function readSegment(cursor: Cursor, depth: number): Segment {
  const start = cursor.offset;
  if (cursor.take('#(')) {
    checkDepth(depth + 1, start);
    const query = readQuery(cursor, depth + 1);
    if (cursor.peek('#')) throw manyValues(cursor.offset);
    return { kind: 'query', query };
  }
  if (cursor.take('#')) {
    if (cursor.peek('.')) throw manyValues(start);
    return { kind: 'length' };
  }
  const key = cursor.take(keyText);
  if (key === undefined) throw unexpected(cursor, 'a field name', "Write a path such as 'status.phase'.");
  if (cursor.peek('#')) throw unexpected(cursor, 'a dot', `Write '${key}.#'.`);
  return { kind: 'key', key: key.replace(/\\(.)/gsu, '$1') };
}

function readQuery(cursor: Cursor, depth: number): Query {
  skipSpace(cursor);
  // With no path, the entry itself is compared.
  const path = cursor.peek(/[=!<>%]/y) ? [] : readPath(cursor, depth);
  skipSpace(cursor);
  const test = readQueryTest(cursor);
  skipSpace(cursor);
  if (cursor.peek(/[&|,]/y)) {
    throw new ParseError(cursor.offset, 'a query takes one comparison', "For more, use 'cel:' and 'exists'.");
  }
  if (!cursor.take(')')) throw unexpected(cursor, "')'", queryFix);
  return test === undefined ? { path } : { path, test };
}

function readQueryTest(cursor: Cursor): Query['test'] {
  const operator =
    queryOperators.find((symbol) => cursor.take(symbol)) ?? (cursor.take('=') ? '==' : undefined);
  if (operator === undefined) return undefined;
  skipSpace(cursor);
  const start = cursor.offset;
  const value = readQuoted(cursor) ?? cursor.take(/[\w.+/-]+/y);
  if (value === undefined) throw unexpected(cursor, 'a value', queryFix);
  if (operator.endsWith('%') && value.length > limits.patternCharacters) {
    const problem = `this pattern is longer than the limit of ${limits.patternCharacters} characters`;
    throw new ParseError(start, problem, 'Shorten it.');
  }
  return { operator, value };
}

function manyValues(offset: number): ParseError {
  return new ParseError(
    offset,
    'a path must lead to one value',
    `Pick one entry with '#(type=="Ready")', or test them all with 'cel:' and 'all'.`,
  );
}
