// Tells a refusal that a real run would meet from one that only a dry run does.
import { hasUnknownText, stringifyJson, type Json } from '@belay/core';
import type { ApiError, Target } from '@belay/kube';

interface EarlierSteps {
  /** Whether one of them would create an object of this name. */
  readonly create: (name: string) => boolean;
  /** Whether one of them has effects that are not known. */
  readonly mayHaveChanged: boolean;
}

/** Why the refusal says nothing of the real run; undefined if the real run would be refused too. */
export function whyUnchecked(
  error: ApiError,
  target: Target,
  request: Json,
  earlier: EarlierSteps,
): string | undefined {
  const [, plural, name = ''] = /(\S+) "([^"]+)" not found/.exec(error.reason) ?? [];
  if (plural?.split('.')[0] === target.resource.plural && name === target.name) return undefined;
  if (name && earlier.create(name)) return notYet(`${plural} ${name}`);
  if (name && earlier.mayHaveChanged) return `it needs ${plural} ${name}, which an earlier step may create`;
  const isAboutValues = [400, 422, 500].includes(error.status) || hasUnknownText(name);
  return isAboutValues && hasUnknownText(stringifyJson([request, target.namespace ?? null]))
    ? 'the server cannot check it without the values that are unknown'
    : undefined;
}

export function notYet(missing: string): string {
  return `it needs ${missing}, which an earlier step would create`;
}
