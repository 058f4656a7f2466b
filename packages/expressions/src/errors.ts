import { BelayError, positionAt } from '@belay/core';

export function failure(reason: string, remedy?: string): BelayError {
  return new BelayError('EvaluationFailed', reason, { remedy });
}

export function syntaxError(source: string, offset: number, reason: string, remedy?: string): BelayError {
  return new BelayError('InvalidExpression', reason, { position: positionAt(source, offset), remedy });
}

/** A user's text, short enough for a message. */
export function excerpt(text: string, width = 60): string {
  return `'${text.length > width ? `${text.slice(0, width)}…` : text}'`;
}
