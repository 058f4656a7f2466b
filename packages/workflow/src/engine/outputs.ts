import { BelayError } from '@belay/core';
import type { Scope } from '@belay/expressions';
import { outputsOf } from '../spec/helm-step.ts';
import type { Output, Template } from '../spec/schema.ts';
import type { ParameterValue } from '../status.ts';

/** A template's output parameters. `read` holds those that its step took from an object. */
export function outputParameters(
  template: Template,
  scope: Scope,
  read: Readonly<Record<string, string>> = {},
): ParameterValue[] | undefined {
  const parameters = outputsOf(template).flatMap((output) => {
    const value = Object.hasOwn(read, output.name) ? read[output.name] : valueOf(output, scope);
    const globalName = output.globalName ? scope.fill(output.globalName) : undefined;
    return value === undefined ? [] : [{ name: output.name, value, globalName }];
  });
  return parameters.length > 0 ? parameters : undefined;
}

function valueOf({ value, valueFrom }: Output, scope: Scope): string | undefined {
  if (!valueFrom?.parameter) return value === undefined ? undefined : scope.fill(value);
  try {
    return scope.fill(valueFrom.parameter);
  } catch (error) {
    const missing = error instanceof BelayError && error.code === 'UnresolvedTag';
    if (!missing || valueFrom.default === undefined) throw error;
    return scope.fill(valueFrom.default);
  }
}
