import { BelayError, valueAt, type JsonObject } from '@belay/core';
import type { ConditionResult, Subject } from '../clause.ts';
import { LimitError } from '../limits.ts';
import { checkBrackets, ParseError } from '../parse-error.ts';
import { holdsSecrets, unlessSecret } from '../redaction.ts';
import { shorten, oneLine, showValue } from '../display.ts';
import { runInWorker, type Lane } from '../worker-client.ts';
import type { Operand, OperandOutcome } from '../worker-protocol.ts';

export interface CelCondition {
  readonly language: 'cel';
  readonly expression: string;
  readonly operands: readonly Operand[];
  readonly lane: Lane | undefined;
}

/** Checks the expression that starts at `start` in a condition's text. Rejects with a ParseError. */
export async function parseCel(text: string, start: number, lane?: Lane): Promise<CelCondition> {
  checkBrackets(text);
  const expression = text.slice(start);
  const checked = await runInWorker({ task: 'checkCel', expression }, lane).catch((thrown: unknown) => {
    throw thrown instanceof LimitError ? new ParseError(start, thrown.message, 'Simplify it.') : thrown;
  });
  if ('problem' in checked) throw new ParseError(start + checked.offset, checked.problem, checked.fix);
  return { language: 'cel', expression, operands: checked.operands, lane };
}

export async function testCel(
  { expression, operands, lane }: CelCondition,
  subject: Subject,
): Promise<ConditionResult> {
  const { object } = subject;
  const name = `cel: ${oneLine(expression)}`;
  const evaluationError = (cause: string, remedy: string): BelayError =>
    new BelayError('EvaluationFailed', `condition '${shorten(name)}' failed: ${cause}`, { remedy });

  const request = { task: 'runCel', expression, object, generation: subject.generation } as const;
  const outcomes = await runInWorker(request, lane).catch((thrown: unknown) => {
    throw thrown instanceof LimitError ? evaluationError(thrown.message, 'Simplify the expression.') : thrown;
  });
  const clauses = operands.map((operand, index) => {
    const outcome = outcomes[index] ?? { kind: 'false' };
    return {
      text: oneLine(operand.text),
      holds: outcome.kind === 'true',
      seen: show(operand, outcome, object),
    };
  });
  if (clauses.every(({ holds }) => holds)) return { clauses, match: { name, clauses } };

  // As in CEL, an operand that is false hides the errors of the others, since it may be their guard.
  const causes = outcomes.flatMap((outcome) => causeOf(outcome, object) ?? []);
  const [cause] = causes;
  const isGuarded = causes.length < clauses.filter(({ holds }) => !holds).length;
  if (cause === undefined || isGuarded) return { clauses };
  return { clauses, error: evaluationError(cause, 'Check the expression against the object.') };
}

function causeOf(outcome: OperandOutcome, object: JsonObject): string | undefined {
  if (outcome.kind === 'not-boolean') return `the result is of type ${outcome.detail}, not a boolean`;
  return outcome.kind === 'error' ? unlessSecret(object, shorten(outcome.detail)) : undefined;
}

function show({ paths }: Operand, outcome: OperandOutcome, object: JsonObject): string {
  const found = paths.map(({ text, keys }) => ({ text, keys, value: valueAt(object, ...keys) }));
  const values = found.map(({ text, keys, value }) => {
    const shown = showValue(object, keys, value);
    return found.length === 1 ? shown : `${text} = ${shown}`;
  });
  const seen = values.length === 0 ? 'no field' : shorten(values.join(', '));
  if (outcome.kind === 'stale') return `${seen} with a stale entry: ${outcome.detail}`;
  if (outcome.kind === 'missing') {
    if (found.some(({ value }) => value === undefined)) return seen;
    // A computed key that was not found could itself be a secret.
    return `${seen}; ${holdsSecrets(object) ? 'a field is missing' : shorten(outcome.detail)}`;
  }
  const cause = causeOf(outcome, object);
  return cause === undefined ? seen : `${seen}; ${cause}`;
}
