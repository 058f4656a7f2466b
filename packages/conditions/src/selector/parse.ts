import { byCodePoint } from '@belay/core';
import type { Role } from '../clause.ts';
import { Cursor } from '../cursor.ts';
import { limits } from '../limits.ts';
import { ParseError } from '../parse-error.ts';
import { oneLine } from '../display.ts';
import { readPath } from './parse-path.ts';
import { unexpected } from './hints.ts';
import { int64, type Clause, type Selector, type Test } from './syntax.ts';
import { isLabelValue, readQuoted, skipSpace } from './tokens.ts';

/** A test, with what Argo prints for it after the path. */
interface Comparison {
  readonly test: Test;
  readonly suffix: string;
}

const clauseEnd = /,|&&|$/y;
const orderings = ['<=', '>=', '<', '>'] as const;

/** Reads a label selector with Belay's extensions. Throws a ParseError. */
export function parseSelector(text: string, role: Role): Selector {
  const cursor = new Cursor(text);
  const groups: Clause[][] = [];
  let clauses = 0;
  skipSpace(cursor);
  if (!cursor.done) {
    do {
      const group: Clause[] = [];
      do {
        if (++clauses > limits.clauses) {
          throw new ParseError(
            cursor.offset,
            `more than the limit of ${limits.clauses} clauses`,
            'Use fewer.',
          );
        }
        group.push(readClause(cursor, role));
        skipSpace(cursor);
      } while (cursor.take('&&'));
      groups.push(group);
    } while (cursor.take(','));
  }
  if (!cursor.done) {
    throw unexpected(
      cursor,
      "',', '&&' or the end",
      'Put a comma between clauses, and quotes around free text.',
    );
  }
  return { language: 'selector', needs: role === 'success' ? 'every' : 'some', groups };
}

function readClause(cursor: Cursor, role: Role): Clause {
  skipSpace(cursor);
  const start = cursor.offset;
  if (cursor.done) throw unexpected(cursor, 'a clause', "Remove the last ',' or '&&'.");
  const negated = cursor.take('!') !== undefined;
  skipSpace(cursor);
  if (cursor.take(/ready\s*\(\s*\)/y)) return readyAt(start, role, negated);

  const pathStart = cursor.offset;
  const path = readPath(cursor);
  const pathText = oneLine(cursor.since(pathStart));
  skipSpace(cursor);
  if (negated && cursor.peek(/[=<>]|!=|(?:not)?in\b/y)) {
    throw new ParseError(
      start,
      "'!' only tests that a field is absent",
      "To negate a comparison, use '!=' or 'notin'.",
    );
  }
  const { test, suffix }: Comparison = negated
    ? { test: { kind: 'absent' }, suffix: '' }
    : readComparison(cursor);
  const name = `${negated ? '!' : ''}${pathText}${suffix}`;
  return { kind: 'field', text: oneLine(cursor.since(start)), name, pathText, path, test };
}

function readyAt(offset: number, role: Role, negated: boolean): Clause {
  if (role === 'failure') {
    throw new ParseError(
      offset,
      'ready() cannot be a failure condition, because every object starts out not ready',
      'Put it in the success condition, where it also reports a definite failure.',
    );
  }
  if (negated)
    throw new ParseError(offset, 'ready() cannot be negated', 'Test a field of the status instead.');
  return { kind: 'ready' };
}

function readComparison(cursor: Cursor): Comparison {
  if (cursor.peek(clauseEnd) !== undefined) return { test: { kind: 'present' }, suffix: '' };

  const keyword = cursor.take(/(?:not)?in(?![\w.-])/y);
  if (keyword !== undefined) {
    const values = [...new Set(readSet(cursor))].toSorted(byCodePoint);
    const suffix = ` ${keyword} (${values.map(spell).join(',')})`;
    return { test: { kind: keyword === 'in' ? 'among' : 'outside', values }, suffix };
  }

  const equality = cursor.take(/(?:==?|!=)(?![=<>!~])/y);
  if (equality !== undefined) {
    const value = readValue(cursor);
    return {
      test: { kind: equality === '!=' ? 'outside' : 'among', values: [value] },
      suffix: equality + spell(value),
    };
  }

  const operator = cursor.peek('<>') ? undefined : orderings.find((symbol) => cursor.take(symbol));
  if (operator === undefined) {
    throw unexpected(cursor, 'an operator', 'Use ==, !=, in, notin, <, <=, > or >=.');
  }
  skipSpace(cursor);
  const start = cursor.offset;
  const value = readValue(cursor);
  const bound = int64(value);
  if (bound === undefined) {
    const fix = "To compare a fraction or two fields, use 'cel:', as in 'cel: self.status.ratio > 0.5'.";
    throw new ParseError(start, `'${operator}' needs a 64-bit integer`, fix);
  }
  return { test: { kind: 'order', operator, bound }, suffix: operator + value };
}

/** Every gap is the empty value, so `()` holds it too. */
function readSet(cursor: Cursor): string[] {
  const fix = "Write a set as '(a, b)'.";
  skipSpace(cursor);
  if (!cursor.take('(')) throw new ParseError(cursor.offset, "expected '('", fix);
  const values: string[] = [];
  do {
    values.push(readValue(cursor));
    skipSpace(cursor);
  } while (cursor.take(','));
  if (!cursor.take(')')) throw unexpected(cursor, "',' or ')'", fix);
  return values;
}

/** A value, which is empty when none is written. */
function readValue(cursor: Cursor): string {
  skipSpace(cursor);
  const start = cursor.offset;
  const quoted = readQuoted(cursor);
  if (quoted !== undefined) return quoted;
  const value = cursor.take(/[^ \t\r\n=!(),<>&|]*/y) ?? '';
  if (isBare(value)) return value;
  const fix = value.startsWith('{.')
    ? "A condition is not a JSONPath: write 'status.phase == Active'."
    : `Put it in quotes: ${JSON.stringify(value)}.`;
  throw new ParseError(start, 'this value is not a label value or a number', fix);
}

function isBare(value: string): boolean {
  return isLabelValue(value) || /^-\d+(?:\.\d+)?$/.test(value);
}

function spell(value: string): string {
  return isBare(value) ? value : oneLine(JSON.stringify(value));
}
