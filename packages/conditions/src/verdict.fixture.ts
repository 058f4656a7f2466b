import { BelayError, type JsonObject } from '@belay/core';
import { judge, parseCondition } from './index.ts';

interface Texts {
  success?: string;
  failure?: string;
  generation?: number;
}

export async function verdictOf(object: JsonObject, { success, failure, generation }: Texts) {
  return judge(object, {
    success: success === undefined ? undefined : await parseCondition(success, 'success'),
    failure: failure === undefined ? undefined : await parseCondition(failure, 'failure'),
    generation,
  });
}

export async function holds(object: JsonObject, success: string) {
  return (await verdictOf(object, { success })).state === 'met';
}

/** The BelayError that the work ends in. */
export async function errorOf(work: () => unknown) {
  try {
    await work();
  } catch (thrown) {
    if (thrown instanceof BelayError) return thrown;
    throw thrown;
  }
  throw new Error('expected an error');
}

/** `ok`, or the code of the error that the work ends in. */
export async function outcomeOf(work: () => unknown) {
  try {
    await work();
    return 'ok';
  } catch (thrown) {
    return BelayError.from(thrown).code;
  }
}
