import { BelayError } from '@belay/core';
import type { HelmCommandLine } from '@belay/helm-recovery';
import type { CommonOptions } from './options.ts';

export function tooManyContexts(contexts: readonly string[]): BelayError {
  return new BelayError('Usage', `this acts on one cluster, and --context names ${contexts.join(' and ')}`, {
    remedy: "Give one. To upgrade several, list them in a plan's 'clusters'.",
  });
}

/** The contexts that the command line names, by Belay's option or by Helm's. */
export function contextsOf(
  { context, contexts }: CommonOptions,
  { cluster }: HelmCommandLine,
): readonly string[] {
  const one = context ?? cluster.context;
  return contexts ?? (one === undefined ? [] : [one]);
}

export function forContext<Options extends CommonOptions>(options: Options, context: string): Options {
  return { ...options, context, contexts: undefined };
}
