import { BelayError } from '@belay/core';
import { isUnresolved, type Scope } from '@belay/expressions';
import type { Output, Template } from '../../spec/schema.ts';
import type { Outputs, OutputValue } from '../../status/types.ts';
import { outputsOf } from '../../templates/kinds.ts';

/** A template's output parameters. `read` holds those that its step took from an object or a file. */
export function outputParameters(
  template: Template,
  scope: Scope,
  read: Readonly<Record<string, string>> = {},
): OutputValue[] | undefined {
  const parameters = outputsOf(template).flatMap((output): OutputValue | [] => {
    const { name, valueFrom } = output;
    const globalName = output.globalName ? scope.fill(output.globalName) : undefined;
    if (valueFrom?.supplied) {
      // As in Argo, an input of the same name is what the person is offered.
      const fallback =
        valueFrom.default === undefined
          ? scope.value(`inputs.parameters.${name}`)
          : scope.fill(valueFrom.default);
      return { name, valueFrom: { supplied: {}, default: fallback }, globalName };
    }
    const value = Object.hasOwn(read, name) ? read[name] : valueOf(output, scope);
    return value === undefined ? [] : { name, value, globalName };
  });
  return parameters.length > 0 ? parameters : undefined;
}

/** When a Suspend node's duration is over, each output that nobody has supplied takes its default. */
export function withDefaults(outputs: Outputs | undefined): Outputs | undefined {
  const parameters = outputs?.parameters?.map(
    ({ name, valueFrom, value = valueFrom?.default, globalName }) => {
      if (value !== undefined) return { name, value, globalName };
      throw new BelayError('InvalidWorkflow', `the output '${name}' was not supplied in time`, {
        remedy: 'Give its valueFrom a default.',
      });
    },
  );
  return parameters && { parameters };
}

function valueOf(
  { value, valueFrom: { parameter, expression, default: fallback } = {} }: Output,
  scope: Scope,
): string | undefined {
  try {
    if (expression) return scope.evaluate(scope.fill(expression));
    return parameter ? scope.fill(parameter, { strict: true }) : value && scope.fill(value);
  } catch (error) {
    if (!isUnresolved(error) || fallback === undefined) throw error;
    return scope.fill(fallback);
  }
}
