import { BelayError, positionAt } from '@belay/core';
import { limits } from './limits.ts';
import { brief } from './seen.ts';

/** What a parser throws. `refusal` turns it into the error that a user sees. */
export class Mistake extends Error {
  readonly offset: number;
  /** How to write it instead, as a sentence. */
  readonly fix: string | undefined;

  constructor(offset: number, problem: string, fix?: string) {
    super(problem);
    this.offset = offset;
    this.fix = fix;
  }
}

/** The error for a text that did not parse. Anything but a Mistake passes through. */
export function refusal(
  thrown: unknown,
  code: 'InvalidCondition' | 'InvalidExpression',
  what: string,
  text: string,
): BelayError {
  if (!(thrown instanceof Mistake)) return BelayError.from(thrown);
  const position = positionAt(text, thrown.offset);
  const place = `${position.line > 1 ? `line ${position.line}, ` : ''}column ${position.column}`;
  const shown = text.length > limits.characters ? brief(text) : text;
  const fix = thrown.fix === undefined ? '' : `. ${thrown.fix}`;
  return new BelayError(code, `${what} '${shown}' failed to parse: ${place}: ${thrown.message}${fix}`, {
    position,
  });
}

export function checkLength(text: string): void {
  if (text.length <= limits.characters) return;
  throw new Mistake(
    limits.characters,
    `longer than the limit of ${limits.characters} characters`,
    'Shorten it.',
  );
}

export function checkDepth(depth: number, offset: number): void {
  if (depth <= limits.nesting) return;
  throw new Mistake(offset, `nested deeper than the limit of ${limits.nesting} levels`, 'Flatten it.');
}

/** Refuses deep brackets in CEL or jq before a library recurses over them. Quoted text does not count. */
export function checkBrackets(text: string): void {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/"(?:[^"\\]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|[()[\]{}]/gs)) {
    if ('([{'.includes(token)) checkDepth(++depth, index);
    else if (')]}'.includes(token)) depth--;
  }
}
