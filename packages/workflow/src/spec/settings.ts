import { BelayError, didYouMean, parseDuration } from '@belay/core';
import type { Hook, Step, WorkflowSpec } from './schema.ts';

// Readers of the settings that may hold tags. Validation runs them on those that hold none, and the engine
// runs them after substitution.

export function readCount(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new BelayError('InvalidWorkflow', `'${text}' is not a whole number`);
}

/** Milliseconds in a Go duration or in bare seconds. */
export function readPause(text: string): number {
  return parseDuration(text, { bareSeconds: true });
}

const retryPolicies = ['OnFailure', 'OnError', 'Always', 'OnTransientError'] as const;

export type RetryPolicy = (typeof retryPolicies)[number];

export function readRetryPolicy(text: string): RetryPolicy {
  const policy = retryPolicies.find((known) => known === text);
  if (policy !== undefined) return policy;
  throw new BelayError('InvalidWorkflow', `'${text}' is not a valid RetryPolicy`, {
    remedy: didYouMean(text, retryPolicies) ?? `Use one of: ${retryPolicies.join(', ')}.`,
  });
}

/** `hooks.exit`, or its older spelling `onExit`. */
export function exitHandlerOf({ onExit, hooks }: Step | WorkflowSpec): Hook | undefined {
  return onExit ? { template: onExit } : hooks?.exit;
}
