import { BelayError, type JsonObject } from '@belay/core';
import type { Extractor } from '../extractor.ts';
import { checkBrackets, checkLength, Mistake, refusal } from '../mistake.ts';
import { unlessSecret } from '../secrecy.ts';
import { brief } from '../seen.ts';
import { ask, Overrun, type Lane } from '../worker-client.ts';

/** Compiles a jq filter without running it. Rejects with `InvalidExpression`. */
export async function parseJq(filter: string, lane?: Lane): Promise<Extractor> {
  try {
    checkLength(filter);
    checkBrackets(filter);
    const objection = await ask({ task: 'checkJq', filter }, lane);
    if (objection !== undefined) throw new Mistake(objection.offset, objection.problem, objection.fix);
  } catch (thrown) {
    const mistake = thrown instanceof Overrun ? new Mistake(0, thrown.message, 'Simplify it.') : thrown;
    throw refusal(mistake, 'InvalidExpression', 'jqFilter', filter);
  }
  return { extract: (object) => extract(filter, object, lane) };
}

async function extract(filter: string, object: JsonObject, lane: Lane | undefined): Promise<string> {
  const outcome = await ask({ task: 'runJq', filter, object }, lane).catch((thrown: unknown) => {
    if (thrown instanceof Overrun) return { overrun: thrown.message };
    throw thrown;
  });
  if ('text' in outcome) return outcome.text;
  const [cause, remedy] =
    'error' in outcome
      ? [unlessSecret(object, brief(outcome.error)), 'Check the filter against the object.']
      : [outcome.overrun, 'Simplify the filter.'];
  throw new BelayError('EvaluationFailed', `jqFilter '${brief(filter)}' failed: ${cause}`, { remedy });
}
