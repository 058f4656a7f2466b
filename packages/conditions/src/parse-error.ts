import { BelayError, positionAt } from '@belay/core';
import { limits } from './limits.ts';
import { shorten } from './display.ts';

/** What a parser throws. `parseFailure` turns it into the error that a user sees. */
export class ParseError extends Error {
  readonly offset: number;
  /** How to write it instead, as a sentence. */
  readonly fix: string | undefined;

  constructor(offset: number, problem: string, fix?: string) {
    super(problem);
    this.offset = offset;
    this.fix = fix;
  }
}

/** The error for a text that did not parse. Anything but a ParseError passes through. */
export function parseFailure(
  thrown: unknown,
  code: 'InvalidCondition' | 'InvalidExpression',
  what: string,
  text: string,
): BelayError {
  if (!(thrown instanceof ParseError)) return BelayError.from(thrown);
  const position = positionAt(text, thrown.offset);
  const place = `${position.line > 1 ? `line ${position.line}, ` : ''}column ${position.column}`;
  const shown = text.length > limits.characters ? shorten(text) : text;
  const fix = thrown.fix === undefined ? '' : `. ${thrown.fix}`;
  return new BelayError(code, `${what} '${shown}' failed to parse: ${place}: ${thrown.message}${fix}`, {
    position,
  });
}

export function checkLength(text: string): void {
  if (text.length <= limits.characters) return;
  throw new ParseError(
    limits.characters,
    `longer than the limit of ${limits.characters} characters`,
    'Shorten it.',
  );
}

export function checkDepth(depth: number, offset: number): void {
  if (depth <= limits.nesting) return;
  throw new ParseError(offset, `nested deeper than the limit of ${limits.nesting} levels`, 'Flatten it.');
}

/** Refuses deep brackets in CEL or jq before a library recurses over them. Quoted text does not count. */
export function checkBrackets(text: string): void {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/"(?:[^"\\]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|[()[\]{}]/gs)) {
    if ('([{'.includes(token)) checkDepth(++depth, index);
    else if (')]}'.includes(token)) depth--;
  }
}
