import { BelayError, formatDuration } from '@belay/core';
import { evaluateCondition, LazyMap } from '@belay/expressions';
import type { HttpStep } from '@belay/workflow';
import { largestOutput } from '../pods/wrapper-script.ts';
import type { StepResult } from '../run.ts';
import { bytesOf, describeUrl, exchange } from './exchange.ts';
import type { SecretReader } from './secrets.ts';

const usualTimeout = 30;

/** A request that gets no answer is an Error, and an answer that is not a success is Failed, as in Argo. */
export async function runHttpStep(
  { http }: HttpStep,
  readSecret: SecretReader,
  signal: AbortSignal,
): Promise<StepResult> {
  const { method, url, successCondition } = http;
  const headers: [string, string][] = [];
  for (const { name, value, secret } of http.headers) {
    const text = secret ? await readSecret(secret) : (value ?? '');
    if (text !== undefined) headers.push([name, text]);
  }
  const patience = Math.min((http.timeoutSeconds || usualTimeout) * 1000, 2 ** 31 - 1);
  const overdue = AbortSignal.timeout(patience);
  const body = http.bytes === undefined ? http.body : Buffer.from(http.bytes, 'base64');
  const response = await exchange(
    {
      url,
      method,
      headers,
      body,
      insecure: http.insecureSkipVerify,
      // timeoutSeconds alone limits the wait.
      idleTimeout: 0,
      signal: AbortSignal.any([signal, overdue]),
    },
    async (answer) => ({ ...answer, text: (await bytesOf(answer.body)).toString() }),
  ).catch((error: unknown) => {
    if (!overdue.aborted) throw error;
    throw new BelayError('TimedOut', `no answer within ${formatDuration(patience)}`, {
      object: describeUrl(url),
      remedy: 'Raise timeoutSeconds.',
    });
  });

  const { status, text } = response;
  const fits = Buffer.byteLength(text) <= largestOutput;
  if (!fits && http.result)
    return {
      phase: 'Error',
      message: `the response is larger than the limit of ${largestOutput / 1024} KiB for a result. Ask for less.`,
    };
  const result = fits ? text : undefined;
  const variables = LazyMap.of([
    ['request', { method, url, body: http.body ?? '', headers: inGoStyle(headers) }],
    ['response', { statusCode: status, body: text, headers: inGoStyle(Object.entries(response.headers)) }],
  ]);
  const isGood = successCondition
    ? evaluateCondition(successCondition, { variables, now: Date.now(), seed: url })
    : status >= 200 && status < 300;
  if (isGood) return { phase: 'Succeeded', result };
  const message = successCondition
    ? `successCondition '${successCondition}' evaluated false (status ${status})`
    : `received non-2xx response code: ${status}`;
  return { phase: 'Failed', message, result };
}

/** `Content-Type`, each with a list of values. */
function inGoStyle(
  headers: readonly (readonly [string, string | string[] | undefined])[],
): Record<string, string[]> {
  const byName = new Map<string, string[]>();
  for (const [written, value = []] of headers) {
    const name = written.toLowerCase().replace(/(^|-)[a-z]/g, (start) => start.toUpperCase());
    byName.set(name, (byName.get(name) ?? []).concat(value));
  }
  return Object.fromEntries(byName);
}
