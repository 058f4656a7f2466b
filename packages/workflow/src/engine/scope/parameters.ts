import type { Authored } from '@belay/expressions';
import type { Parameter } from '../../spec/schema.ts';

/** Parameters whose values were read from a ConfigMap, and so are never searched for tags. */
const literal = new WeakSet<Parameter>();

export function withLiteralValue(parameter: Parameter, value: string): Parameter {
  const resolved = { ...parameter, value, valueFrom: undefined };
  literal.add(resolved);
  return resolved;
}

/** A parameter's value or default. If the workflow's author wrote it, its tags are filled when it is used. */
export function sourceOf(
  parameter: Parameter,
  options: Omit<Authored, 'authored'> = {},
): string | Authored | undefined {
  const text = parameter.value ?? parameter.default;
  return text === undefined || literal.has(parameter) ? text : { authored: text, ...options };
}
