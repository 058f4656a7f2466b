import { BelayError, type Json, type JsonObject } from '@belay/core';
import type { Extractor } from '../extractor.ts';
import { LimitError } from '../limits.ts';
import { checkLength, parseFailure } from '../parse-error.ts';
import { shorten } from '../display.ts';
import { Budget } from './budget.ts';
import { parseTemplate } from './parse.ts';
import { select } from './select.ts';
import type { Piece } from './syntax.ts';
import { MismatchError, print } from './values.ts';

/** Compiles a template of `kubectl -o jsonpath`. Throws `InvalidExpression`. */
export function parseJsonPath(template: string): Extractor {
  let pieces: Piece[];
  try {
    checkLength(template);
    pieces = parseTemplate(template);
  } catch (thrown) {
    throw parseFailure(thrown, 'InvalidExpression', 'jsonPath', template);
  }
  return {
    async extract(object) {
      try {
        return render(pieces, object);
      } catch (thrown) {
        if (!(thrown instanceof MismatchError || thrown instanceof LimitError)) throw thrown;
        const reason = `jsonPath '${shorten(template)}' failed: ${thrown.message}`;
        const remedy =
          thrown instanceof LimitError ? 'Select less.' : 'Check the template against the object.';
        throw new BelayError('EvaluationFailed', reason, { remedy });
      }
    },
  };
}

function render(pieces: readonly Piece[], object: JsonObject): string {
  const budget = new Budget();
  let output = '';
  const run = (from: number, to: number, current: Json | undefined): void => {
    for (let index = from; index < to;) {
      const piece = pieces[index++];
      if (piece === undefined || piece.kind === 'end') continue;
      const values = select(piece.steps, [current], budget);
      budget.visit(values.length + 1);
      if (piece.kind === 'print') {
        output += values.map((value) => budget.write(print(value))).join(' ');
      } else {
        for (const value of values) run(index, piece.bodyEnd, value ?? undefined);
        index = piece.resumeAt;
      }
    }
  };
  run(0, pieces.length, object);
  return output;
}
