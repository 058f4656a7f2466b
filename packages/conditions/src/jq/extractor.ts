import { BelayError, type JsonObject } from '@belay/core';
import type { Extractor } from '../extractor.ts';
import { LimitError } from '../limits.ts';
import { checkBrackets, checkLength, ParseError, parseFailure } from '../parse-error.ts';
import { unlessSecret } from '../redaction.ts';
import { shorten } from '../display.ts';
import { runInWorker, type Lane } from '../worker-client.ts';

/** Compiles a jq filter without running it. Rejects with `InvalidExpression`. */
export async function parseJq(filter: string, lane?: Lane): Promise<Extractor> {
  try {
    checkLength(filter);
    checkBrackets(filter);
    const invalid = await runInWorker({ task: 'checkJq', filter }, lane);
    if (invalid !== undefined) throw new ParseError(invalid.offset, invalid.problem, invalid.fix);
  } catch (thrown) {
    const error = thrown instanceof LimitError ? new ParseError(0, thrown.message, 'Simplify it.') : thrown;
    throw parseFailure(error, 'InvalidExpression', 'jqFilter', filter);
  }
  return { extract: (object) => extract(filter, object, lane) };
}

async function extract(filter: string, object: JsonObject, lane: Lane | undefined): Promise<string> {
  const outcome = await runInWorker({ task: 'runJq', filter, object }, lane).catch((thrown: unknown) => {
    if (thrown instanceof LimitError) return { overLimit: thrown.message };
    throw thrown;
  });
  if ('text' in outcome) return outcome.text;
  const [cause, remedy] =
    'error' in outcome
      ? [unlessSecret(object, shorten(outcome.error)), 'Check the filter against the object.']
      : [outcome.overLimit, 'Simplify the filter.'];
  throw new BelayError('EvaluationFailed', `jqFilter '${shorten(filter)}' failed: ${cause}`, { remedy });
}
