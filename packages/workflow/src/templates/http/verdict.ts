import { evaluateCondition, LazyMap } from '@belay/expressions';
import type { StepResult } from '../../engine/protocol/step-contract.ts';
import type { HttpStep } from './kind.ts';

type Headers = readonly (readonly [name: string, value: string | string[] | undefined])[];

export interface HttpExchange {
  /** The request's headers, with the values of those that come from Secrets. */
  readonly sent: Headers;
  readonly statusCode: number;
  readonly headers: Headers;
  readonly body: string;
}

/** Whether a response is a success. It throws if `successCondition` cannot be evaluated. */
export function judgeHttpResponse(http: HttpStep, exchange: HttpExchange, now: number): StepResult {
  const { method, url, successCondition } = http;
  const { sent, statusCode, headers, body } = exchange;
  const variables = LazyMap.of([
    ['request', { method, url, body: http.body ?? '', headers: goHeaders(sent) }],
    ['response', { statusCode, body, headers: goHeaders(headers) }],
  ]);
  const succeeded = successCondition
    ? evaluateCondition(successCondition, { variables, now, seed: url })
    : statusCode >= 200 && statusCode < 300;
  if (succeeded) return { phase: 'Succeeded' };
  const message = successCondition
    ? `successCondition '${successCondition}' evaluated false (status ${statusCode})`
    : `received non-2xx response code: ${statusCode}`;
  return { phase: 'Failed', reason: 'ConditionFailed', message };
}

/** Headers as Go has them: names like `Content-Type`, each with a list of values. */
function goHeaders(headers: Headers): Record<string, string[]> {
  const byName = new Map<string, string[]>();
  for (const [written, value = []] of headers) {
    const name = written.toLowerCase().replace(/(^|-)[a-z]/g, (start) => start.toUpperCase());
    byName.set(name, (byName.get(name) ?? []).concat(value));
  }
  return Object.fromEntries(byName);
}
