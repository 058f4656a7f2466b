import { BelayError, positionAt } from '@belay/core';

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
