// Checks of parameters and artifacts, as inputs and as arguments.
import { Scope, substitute } from '@belay/expressions';
import type { Parameter, Parameters } from '../spec/schema.ts';
import { givenFields, unsupportedFields } from '../spec/unsupported-fields.ts';
import { checkArtifacts, checkSource } from './artifacts.ts';
import type { Field } from './field.ts';
import { checkNames } from './names.ts';
import { hasTags } from './tags.ts';

/** A source that Belay refuses counts as a value, since it has been reported already. */
export function hasValue({ value, default: fallback, valueFrom }: Parameter): boolean {
  const hasSource = givenFields(valueFrom).some((field) => field !== 'supplied' && field !== 'default');
  return hasSource || (value ?? fallback) !== undefined;
}

export function checkArguments(field: Field, given: Parameters | undefined): [Field, Parameter][] {
  const parameters = checkParameters(field, given);
  for (const [at, { value, default: fallback, enum: choices }] of parameters) {
    const chosen = value ?? fallback;
    if (choices && chosen !== undefined && !hasTags(chosen) && !choices.includes(chosen))
      at.error(`the value must be one of: ${choices.join(', ')}`);
  }
  for (const [at, artifact] of field.at('artifacts').items(given?.artifacts)) checkSource(at, artifact);
  return parameters;
}

/** The checks that arguments and inputs have in common. */
export function checkParameters(field: Field, given: Parameters | undefined): [Field, Parameter][] {
  const parameters = field.at('parameters').items(given?.parameters);
  checkNames(parameters, 'parameter');
  for (const [at, { value, default: fallback, valueFrom, globalName }] of parameters) {
    at.at('valueFrom').refuseFields(valueFrom, unsupportedFields.source);
    at.checkTags({ value, default: fallback, valueFrom: { configMapKeyRef: valueFrom?.configMapKeyRef } });
    if (globalName) at.at('globalName').warning("'globalName' has an effect only on an output.");
  }
  checkArtifacts(field.at('artifacts'), given?.artifacts);
  return parameters;
}

/** Values may name each other, but not in a circle. */
export function checkParameterCycles(
  root: 'workflow' | 'inputs',
  parameters: readonly [Field, Parameter][],
): void {
  const tagOf = ({ name }: Parameter): string => `${root}.parameters.${name}`;
  const keepTag = (): undefined => undefined;
  const withoutExpressions = (text = ''): string => substitute(text, keepTag, () => '');
  const texts = new Map(
    parameters.map(([, it]) => [tagOf(it), { authored: withoutExpressions(it.value ?? it.default) }]),
  );
  const scope = new Scope((name) => texts.get(name) ?? '');
  for (const [field, parameter] of parameters) {
    if (field.attempt(() => scope.value(tagOf(parameter))) === undefined) return;
  }
}
