// Tells a refusal that a real run would meet from one that only a dry run does.
import { hasUnknownText, stringifyJson, valueAt, type Json } from '@belay/core';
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
  const hasUnknowns = hasUnknownText(stringifyJson([request, target.namespace ?? null]));
  if (!isAboutValues || !hasUnknowns) return undefined;
  return /denied (the )?request/.test(error.reason)
    ? `a policy refuses it, perhaps only for the values that are unknown: ${error.reason}`
    : 'the server cannot check it without the values that are unknown';
}

/** Whether the server names a field that it does not have, or a value that the real run would send too. */
export function blamesKnownField(reason: string, request: Json): boolean {
  const strange = [...reason.matchAll(/unknown field \\?"([^"]+)"/g)];
  const invalid = [...reason.matchAll(/(\w[\w.[\]]*): (?:Invalid|Unsupported) value: ("[^"]*"|-?\d+)/g)];
  return (
    strange.some(([, field = '']) => !hasUnknownText(field)) ||
    invalid.some(([, field = '', value = '']) => {
      const path = (field.match(/\w+/g) ?? []).map((key) => (/^\d+$/.test(key) ? Number(key) : key));
      return !hasUnknownText(value) && stringifyJson(valueAt(request, ...path) ?? null) === value;
    })
  );
}

/** Whether the message says that the user lacks a right. */
export function isDenial(message: string): boolean {
  return /cannot \w+ resource/.test(message);
}

export function notYet(missing: string): string {
  return `it needs ${missing}, which an earlier step would create`;
}
