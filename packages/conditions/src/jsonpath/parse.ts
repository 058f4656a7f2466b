import { Cursor } from '../cursor.ts';
import { checkDepth, ParseError } from '../parse-error.ts';
import { readAction } from './parse-action.ts';
import type { Piece, Steps } from './syntax.ts';

/** Reads a kubectl template: plain text, with actions in braces. Throws a ParseError. */
export function parseTemplate(template: string): Piece[] {
  if (template === '')
    throw new ParseError(0, 'the template is empty', "Write one such as '{.status.phase}'.");
  const cursor = new Cursor(template);
  const pieces: Piece[] = [];
  const open: { index: number; steps: Steps }[] = [];
  while (!cursor.done) {
    const start = cursor.offset;
    const text = cursor.take(/[^{]+/y);
    if (text !== undefined) {
      pieces.push({ kind: 'print', steps: [{ kind: 'text', text }] });
      continue;
    }
    cursor.take('{');
    const { steps, keyword } = readAction(cursor);
    if (!cursor.take('}')) throw new ParseError(start, "this '{' is never closed", "Add '}'.");
    if (keyword === 'range') checkDepth(open.push({ index: pieces.length, steps }), start);
    if (keyword === 'end') {
      const range = open.pop();
      if (range === undefined) throw new ParseError(start, 'this {end} has no {range}', 'Remove it.');
      pieces[range.index] = {
        kind: 'range',
        steps: range.steps,
        bodyEnd: pieces.length,
        resumeAt: pieces.length + 1,
      };
    }
    pieces.push(keyword === 'end' ? { kind: 'end' } : { kind: 'print', steps });
  }

  // kubectl lets a range without {end} take the rest of the template, and then prints what follows the
  // last {end} once more. People rely on the first half of that.
  const lastEnd = pieces.findLastIndex(({ kind }) => kind === 'end');
  for (const { index, steps } of open) {
    pieces[index] = { kind: 'range', steps, bodyEnd: pieces.length, resumeAt: Math.max(index, lastEnd) + 1 };
  }
  return pieces;
}
