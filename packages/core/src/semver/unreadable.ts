import { BelayError } from '../error.ts';

/** `what` is what the text should have been. */
export function unreadable(text: string, what: string, remedy: string): BelayError {
  const shown = text.length > 60 ? `${text.slice(0, 60)}…` : text;
  return new BelayError('EvaluationFailed', `'${shown}' is not ${what}`, { remedy });
}
