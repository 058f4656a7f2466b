import { BelayError } from '../error.ts';
import { excerpt } from '../excerpt.ts';

/** `what` is what the text should have been. */
export function unreadable(text: string, what: string, remedy: string): BelayError {
  return new BelayError('EvaluationFailed', `${excerpt(text)} is not ${what}`, { remedy });
}
