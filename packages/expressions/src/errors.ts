import { BelayError, positionAt } from '@belay/core';

export function failure(reason: string, remedy?: string): BelayError {
  return new BelayError('EvaluationFailed', reason, { remedy });
}

export function syntaxError(source: string, offset: number, reason: string, remedy?: string): BelayError {
  return new BelayError('InvalidExpression', reason, { position: positionAt(source, offset), remedy });
}

export { excerpt } from '@belay/core';
