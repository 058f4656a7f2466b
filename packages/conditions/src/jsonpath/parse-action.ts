import { Cursor } from '../cursor.ts';
import { checkDepth, ParseError } from '../parse-error.ts';
import { readLiteral } from './literals.ts';
import { operators, type Filter, type Slice, type Step } from './syntax.ts';

/** What stands between one pair of braces. */
export interface Action {
  readonly steps: Step[];
  keyword?: 'range' | 'end';
}

const fieldName = /(?:\\.|[^ \t\r\n.,[\]$@{}\\])*/sy;
const word = /[\p{L}_][^ \t\r\n.,[\]$@{}]*/uy;
/** Only the first quoted text of a filter can hide a closing parenthesis from kubectl. */
const filterBody = /[^"')\n]*(?:(["'])(?:(?!(?<!\\)\1)[^\n])*\1[^)\n]*)?\)\]/y;

const hints: readonly (readonly [RegExp, string])[] = [
  [/^[&|]/, 'A filter takes one comparison, and there are no pipes. For more, use jqFilter.'],
  [/^[~/]/, 'There are no regular expressions. Use jqFilter.'],
  [/^\*/, "Write a wildcard as '.*' or '[*]'."],
  [/^,/, "Give each value its own braces, as in '{.a},{.b}'."],
  [/^[\r\n]/, "Close the '{' on its own line."],
];

/** Reads up to a closing brace or the end of the text, whichever comes first. */
export function readAction(cursor: Cursor, depth = 0): Action {
  checkDepth(depth, cursor.offset);
  const action: Action = { steps: [] };
  for (;;) {
    // `$` and `@` both mean the value at hand, so neither is a step.
    cursor.take(/[ $@]*/y);
    if (cursor.done || cursor.peek('}')) return action;
    const start = cursor.offset;
    const name = cursor.take(word);
    if (name === undefined) action.steps.push(...readSteps(cursor, action.steps.at(-1), depth));
    else if (name === 'true' || name === 'false')
      action.steps.push({ kind: 'constant', value: name === 'true' });
    else if ((name === 'range' || name === 'end') && depth === 0 && !action.keyword) action.keyword = name;
    else
      throw new ParseError(
        start,
        `unknown word '${name}'`,
        `Write a field as '.${name}', and text in quotes.`,
      );
  }
}

function readSteps(cursor: Cursor, previous: Step | undefined, depth: number): Step[] {
  const start = cursor.offset;
  if (cursor.take('..')) {
    if (previous?.kind === 'descend') throw new ParseError(start, "'..' comes twice", 'Write it once.');
    return cursor.peek(/[\p{L}\p{Nd}_]/uy) ? [{ kind: 'descend' }, readField(cursor)] : [{ kind: 'descend' }];
  }
  if (cursor.take('.')) return [readField(cursor)];
  if (cursor.take('[?(')) return [readFilter(cursor, depth)];
  if (cursor.take('[')) return readSubscript(cursor, depth);
  const literal = readLiteral(cursor);
  if (literal !== undefined) return [literal];
  const fix = hints.find(([pattern]) => pattern.test(cursor.rest))?.[1];
  throw new ParseError(start, `unexpected ${JSON.stringify(cursor.peek(/./suy))}`, fix);
}

function readField(cursor: Cursor): Step {
  const name = cursor.take(fieldName) ?? '';
  return name === '*' ? { kind: 'children' } : { kind: 'field', name: name.replaceAll('\\', '') };
}

function readSubscript(cursor: Cursor, depth: number): Step[] {
  const start = cursor.offset;
  const inside = cursor.take(/[^\]\n]*\]/y)?.slice(0, -1);
  if (inside === undefined) throw new ParseError(start - 1, "this '[' is never closed", "Add ']'.");
  if (inside.includes(',')) {
    const branches = inside.split(',').map((part) => stepsOf(`[${part.trim()}]`, start - 1, depth));
    return [{ kind: 'union', branches }];
  }
  // kubectl reads a quoted key as a path, so its dots split it too.
  if (/^'[^']*'$/.test(inside)) return stepsOf(`.${inside.slice(1, -1)}`, start, depth);
  return [sliceOf(inside === '*' ? ':' : inside, start)];
}

function sliceOf(text: string, offset: number): Slice {
  const parts = text.split(':');
  if (parts.length > 3 || !parts.every((part) => /^(?:-?\d{1,18})?$/.test(part))) {
    throw new ParseError(
      offset,
      `'${text}' is not an index or a slice`,
      "Write [0], [1:3], [*], ['key'] or [?(@.key==1)].",
    );
  }
  const [start, end, stride] = parts;
  return {
    kind: 'slice',
    start: Number(start),
    end: end === undefined ? 'next' : end === '' ? 'last' : Number(end),
    stride: stride ? Number(stride) : 1,
  };
}

function readFilter(cursor: Cursor, depth: number): Filter {
  const start = cursor.offset;
  const inside = cursor.take(filterBody)?.slice(0, -2);
  if (inside === undefined) {
    throw new ParseError(start - 3, "this filter does not end in ')]'", `Write it as [?(@.type=="Ready")].`);
  }
  const { 0: symbol, index = 0 } = /[!<>=]+/.exec(inside) ?? { 0: undefined };
  if (symbol === undefined) return { kind: 'filter', left: stepsOf(inside, start, depth) };

  const operator = operators.find((known) => known === symbol);
  const rightAt = index + symbol.length;
  if (operator === undefined || index === 0 || rightAt === inside.length) {
    const fix = `Put one of ${operators.join(' ')} between two values.`;
    throw new ParseError(start + index, `'${symbol}' is not a comparison`, fix);
  }
  return {
    kind: 'filter',
    left: stepsOf(inside.slice(0, index), start, depth),
    comparison: { operator, right: stepsOf(inside.slice(rightAt), start + rightAt, depth) },
  };
}

/** Reads a part cut out of an action at `offset`. */
function stepsOf(text: string, offset: number, depth: number): Step[] {
  const cursor = new Cursor(text);
  try {
    const { steps } = readAction(cursor, depth + 1);
    if (!cursor.done) throw new ParseError(cursor.offset, "unexpected '}'", 'Put a backslash before it.');
    return steps;
  } catch (thrown) {
    throw thrown instanceof ParseError
      ? new ParseError(offset + thrown.offset, thrown.message, thrown.fix)
      : thrown;
  }
}
