// What a form shows for a parameter, and what it sends.
import type { Parameter } from '../api/schemas.ts';

export const fieldOf = ({ name }: Parameter): string => `parameter:${name}`;

/** Whether it is read from a ConfigMap unless the user gives a value. */
export function isFromConfigMap({ value, valueFrom }: Parameter): boolean {
  return value === undefined && Boolean(valueFrom);
}

/** Undefined if the user has to decide: it has no value, or one that is not among its choices. */
export function initialValueOf(parameter: Parameter): string | undefined {
  const { enum: choices = [] } = parameter;
  const value = isFromConfigMap(parameter) ? undefined : (parameter.value ?? parameter.default);
  return choices.length === 0 || choices.includes(value) ? value : undefined;
}

/** A browser turns every line break of a field into `\n`, so a value that was not edited is taken from the parameter. */
export function enteredValueOf(parameter: Parameter, text: string): string {
  const initial = initialValueOf(parameter);
  return initial?.replace(/\r\n?/g, '\n') === text ? initial : text;
}
