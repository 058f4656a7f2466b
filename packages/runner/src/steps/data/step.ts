import { listArtifact } from '@belay/artifacts';
import { BelayError, goJson, listAt, parseJson, type Json } from '@belay/core';
import { evaluateExpression, LazyMap } from '@belay/expressions';
import { maxOutputBytes, type StepOf, type StepResult } from '@belay/workflow';
import type { ExecutorContext } from '../executor.ts';
import { storeAccessOf } from '../secrets.ts';

/** Lists the keys in a folder, and puts them through each expression in turn. The result is JSON. */
export async function runDataStep(
  { source, expressions }: StepOf<'data'>,
  context: ExecutorContext,
): Promise<StepResult> {
  let data: Json = await listArtifact(source, storeAccessOf(context));
  for (const expression of expressions) {
    const variables = LazyMap.of([['data', data]]);
    // In a list, a text comes back as JSON too.
    const value: Json = parseJson(
      evaluateExpression(`[(${expression}\n)]`, {
        variables,
        now: Date.now(),
        seed: context.idempotencyKey,
      }) ?? '[]',
    );
    data = listAt(value)[0] ?? null;
  }
  const result = goJson(data);
  if (Buffer.byteLength(result) <= maxOutputBytes) return { phase: 'Succeeded', result, exitCode: '0' };
  throw new BelayError(
    'LimitExceeded',
    `its result is larger than the limit of ${maxOutputBytes / 1024} KiB`,
    {
      remedy: 'List a smaller folder, or filter the keys.',
    },
  );
}
