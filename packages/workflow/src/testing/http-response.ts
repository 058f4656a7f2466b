import { evaluateCondition, LazyMap } from '@belay/expressions';
import { resultOfError, type StepResult } from '../engine/protocol/step-contract.ts';
import type { HttpStep } from '../templates/http/kind.ts';
import type { HttpResponse } from './schema.ts';

/** What an HTTP step makes of a stub's response. */
export function judgeResponse(http: HttpStep, response: HttpResponse, now: number): StepResult {
  const { method, url, successCondition: condition } = http;
  const { statusCode = 200, headers = {}, body: result = '' } = response;
  const sent = http.headers.map(({ name, value = '' }) => [name, value] as const);
  const variables = LazyMap.of([
    ['request', { method, url, body: http.body ?? '', headers: canonical(sent) }],
    ['response', { statusCode, body: result, headers: canonical(Object.entries(headers)) }],
  ]);
  try {
    const isSuccess = condition
      ? evaluateCondition(condition, { variables, now, seed: url })
      : Math.floor(statusCode / 100) === 2;
    if (isSuccess) return { phase: 'Succeeded', result };
  } catch (thrown) {
    return resultOfError(thrown);
  }
  const message = condition
    ? `successCondition '${condition}' evaluated false (status ${statusCode})`
    : `received non-2xx response code: ${statusCode}`;
  return { phase: 'Failed', reason: 'ConditionFailed', message, result };
}

function canonical(headers: readonly (readonly [string, string])[]): Record<string, string[]> {
  const values = new Map<string, string[]>();
  for (const [written, value] of headers) {
    const name = written.toLowerCase().replace(/(^|-)[a-z]/g, (start) => start.toUpperCase());
    values.set(name, [...(values.get(name) ?? []), value]);
  }
  return Object.fromEntries(values);
}
