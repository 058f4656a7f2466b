import { BelayError, didYouMean, parseDuration } from '@belay/core';
import type { Hook, Parameter, Step, Template, WorkflowSpec } from './schema.ts';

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

export interface Invocation {
  readonly template: string | undefined;
  readonly arguments: readonly Parameter[];
}

/** `hooks.exit`, or its older spelling `onExit`. One with no arguments of its own takes the workflow's. */
export function exitHandlerOf(
  { onExit, hooks }: Step | WorkflowSpec,
  workflowArguments: readonly Parameter[],
): Invocation | undefined {
  const hook: Hook | undefined = onExit ? { template: onExit } : hooks?.exit;
  if (hook === undefined) return undefined;
  const own = hook.arguments?.parameters ?? [];
  return { template: hook.template, arguments: own.length > 0 ? own : workflowArguments };
}

export const onStopAnnotation = 'belay/on-stop';

/** A template has two places for annotations, and people use both. */
export function onStopOf({ annotations, metadata }: Template): string | undefined {
  return annotations?.[onStopAnnotation] ?? metadata?.annotations?.[onStopAnnotation];
}
