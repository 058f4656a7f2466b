import { BelayError, type Position } from '@belay/core';

export function failure(reason: string, remedy?: string): BelayError {
  return new BelayError('EvaluationFailed', reason, { remedy });
}

export function mistake(source: string, offset: number, reason: string, remedy?: string): BelayError {
  return new BelayError('InvalidExpression', reason, { position: positionAt(source, offset), remedy });
}

/** A user's text, short enough for a message. */
export function excerpt(text: string): string {
  return `'${text.length > 60 ? `${text.slice(0, 60)}…` : text}'`;
}

function positionAt(source: string, offset: number): Position {
  const lines = source.slice(0, offset).split('\n');
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}
