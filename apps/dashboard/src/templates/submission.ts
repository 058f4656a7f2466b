// What the submit form shows of a template, and the parameters that make a run get exactly that.
import type { Parameter, WorkflowTemplate } from '../api/schemas.ts';
import { enteredValueOf, initialValueOf, isFromConfigMap } from '../components/parameters.ts';

export interface Field extends Parameter {
  /** Whether only the entrypoint declares it. */
  readonly isInput: boolean;
}

/** The template's arguments, and those inputs of the entrypoint that no argument fills. */
export function fieldsOf({ spec }: WorkflowTemplate, entrypoint: string): Field[] {
  const given = spec.arguments?.parameters ?? [];
  const inputs = spec.templates.find(({ name }) => name === entrypoint)?.inputs?.parameters ?? [];
  const named = (among: Parameter[], { name }: Parameter): Parameter | undefined =>
    among.find((each) => each.name === name);
  return [
    ...given.map((argument) => {
      const input = named(inputs, argument);
      const { enum: choices = input?.enum, description = input?.description } = argument;
      return { ...argument, enum: choices, description, isInput: false };
    }),
    ...inputs.filter((input) => !named(given, input)).map((input) => ({ ...input, isInput: true })),
  ];
}

/** Whether the run can have this value only if none is sent. An input's tags may name other inputs, and an argument's may not. */
function isLeftToTemplate(field: Field, value: string): boolean {
  if (isFromConfigMap(field)) return value === '';
  return field.isInput && value === initialValueOf(field) && value.includes('{{');
}

/** As `name=value`. Unchanged and empty values are sent too, so that no default and no later edit replaces them. */
export function parametersFor(fields: readonly Field[], valueOf: (field: Field) => string): string[] {
  return fields.flatMap((field) => {
    const value = enteredValueOf(field, valueOf(field));
    return isLeftToTemplate(field, value) ? [] : `${field.name}=${value}`;
  });
}

/** Whether a form made from `shown` still decides every parameter of a run of `current`. */
export function stillFits(shown: WorkflowTemplate, current: WorkflowTemplate, entrypoint: string): boolean {
  const outline = (template: WorkflowTemplate): string =>
    JSON.stringify([
      template.metadata.uid,
      fieldsOf(template, entrypoint).map((field) =>
        isLeftToTemplate(field, initialValueOf(field) ?? '') ? field : [field.name, field.enum],
      ),
    ]);
  return outline(shown) === outline(current);
}
