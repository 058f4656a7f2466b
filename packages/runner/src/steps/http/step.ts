import { BelayError, formatDuration } from '@belay/core';
import { bytesOf, describeUrl, exchange } from '@belay/kube/web';
import { judgeHttpResponse, maxOutputBytes, type StepOf, type StepResult } from '@belay/workflow';
import type { ExecutorContext } from '../executor.ts';
import { secretReader } from '../secrets.ts';
import { authoritiesFor } from './authorities.ts';

const defaultTimeoutSeconds = 30;

/** A request that gets no answer is an Error, and an answer that is not a success is Failed, as in Argo. */
export async function runHttpStep(http: StepOf<'http'>, context: ExecutorContext): Promise<StepResult> {
  const { signal } = context;
  const readSecret = secretReader(context);
  const { method, url } = http;
  const headers: [string, string][] = [];
  for (const { name, value, secret } of http.headers) {
    const text = secret ? await readSecret(secret) : (value ?? '');
    if (text !== undefined) headers.push([name, text]);
  }
  const hasAgent = headers.some(([name]) => name.toLowerCase() === 'user-agent');
  const authorities = http.insecureSkipVerify ? [] : await authoritiesFor(url, context);
  const timeout = Math.min((http.timeoutSeconds || defaultTimeoutSeconds) * 1000, 2 ** 31 - 1);
  const overdue = AbortSignal.timeout(timeout);
  const body = http.bytes === undefined ? http.body : Buffer.from(http.bytes, 'base64');
  const response = await exchange(
    {
      url,
      method,
      headers: hasAgent ? headers : [...headers, ['user-agent', 'belay']],
      body,
      authorities,
      insecure: http.insecureSkipVerify,
      // timeoutSeconds alone limits the wait.
      idleTimeout: 0,
      signal: AbortSignal.any([signal, overdue]),
    },
    async (answer) => ({ ...answer, text: (await bytesOf(answer.body)).toString() }),
  ).catch((error: unknown) => {
    if (!overdue.aborted) throw error;
    throw new BelayError('TimedOut', `no answer within ${formatDuration(timeout)}`, {
      object: describeUrl(url),
      remedy: 'Raise timeoutSeconds.',
    });
  });

  const { status, text } = response;
  const fits = Buffer.byteLength(text) <= maxOutputBytes;
  if (!fits && http.result)
    return {
      phase: 'Error',
      reason: 'LimitExceeded',
      message: `the response is larger than the limit of ${maxOutputBytes / 1024} KiB for a result. Ask for less.`,
    };
  const answer = { sent: headers, statusCode: status, headers: Object.entries(response.headers), body: text };
  return { ...judgeHttpResponse(http, answer, Date.now()), result: fits ? text : undefined };
}
