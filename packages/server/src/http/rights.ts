// Kubernetes checks the token and the rights of a watch or a log only when it begins.
import { sleep, valueAt } from '@belay/core';
import { HttpError } from './errors.ts';
import type { RequestContext } from './request-context.ts';

interface Right {
  readonly verb: string;
  readonly group?: string;
  readonly resource: string;
  readonly subresource?: string;
  readonly name?: string | undefined;
}

const intervalMilliseconds = 3000;

/** The context with a signal that also aborts once the caller has lost this right, or Kubernetes cannot be asked. */
export function whileAllowed(context: RequestContext, right: Right): RequestContext {
  const lost = new AbortController();
  keepChecking(context, right).catch((error: unknown) => lost.abort(error));
  return { ...context, signal: AbortSignal.any([context.signal, lost.signal]) };
}

async function keepChecking({ client, namespace, signal }: RequestContext, right: Right): Promise<never> {
  const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
  const body = { spec: { resourceAttributes: { ...right, namespace } } };
  for (;;) {
    await sleep(intervalMilliseconds, signal);
    const review = await client.request({ method: 'POST', path, body, signal, once: true });
    if (valueAt(review, 'status', 'allowed') === true) continue;
    const resource = [right.resource, right.subresource].filter(Boolean).join('/');
    throw new HttpError(403, `you may no longer ${right.verb} ${resource}`, 'Ask for that right.');
  }
}
