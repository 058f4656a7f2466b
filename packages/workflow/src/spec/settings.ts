import { BelayError, didYouMean, parseDuration } from '@belay/core';
import type { Template } from './schema.ts';

// Readers of the settings that may hold tags. Validation runs them on those that hold none, and the engine
// runs them after substitution.

export function readCount(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new BelayError('InvalidWorkflow', `'${text}' is not a whole number`);
}

export function readInteger(text: string): number {
  if (/^[-+]?\d{1,15}$/.test(text.trim())) return Number(text);
  throw new BelayError('InvalidWorkflow', `'${text.slice(0, 80)}' is not a whole number`);
}

/** Milliseconds in a Go duration or in bare seconds. */
export function readSeconds(text: string): number {
  return parseDuration(text, { bareSeconds: true });
}

export function readCacheKey(text: string): string {
  if (/^[a-z\d][-a-z\d]{0,252}$/i.test(text)) return text;
  throw new BelayError('InvalidWorkflow', `invalid cache key: ${text.slice(0, 300)}`, {
    remedy: "Use at most 253 letters, digits and '-', starting with a letter or digit.",
  });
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

export const onStopAnnotation = 'belay/on-stop';

/** With the value `tail`, a result that is too large is cut to its end. */
export const resultAnnotation = 'belay/result';
/** How many times its own size an input archive may unpack to. */
export const unpackRatioAnnotation = 'belay/max-unpack-ratio';

export function onStopOf(template: Template): string | undefined {
  return annotationIn(template, onStopAnnotation);
}

/** A template has two places for annotations, and people use both. */
export function annotationIn({ annotations, metadata }: Template, name: string): string | undefined {
  return annotations?.[name] ?? metadata?.annotations?.[name];
}
