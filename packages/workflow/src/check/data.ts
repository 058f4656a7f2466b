// Checks of parameters and artifacts, as inputs and as arguments.
import { problemsOf } from '@belay/core';
import { Scope, substitute } from '@belay/expressions';
import type { Artifact, Parameter, Parameters } from '../spec/schema.ts';
import { givenFields, unsupportedFields } from '../spec/unsupported-fields.ts';
import { checkArtifacts, checkSource } from './artifacts.ts';
import type { Field } from './field.ts';
import type { KnownVariables } from './known-variables.ts';
import { checkNames } from './names.ts';
import { hasTags } from './tags.ts';

/** A source that Belay refuses counts as a value, since it has been reported already. */
export function hasValue({ value, default: fallback, valueFrom }: Parameter): boolean {
  const hasSource = givenFields(valueFrom).some((field) => field !== 'supplied' && field !== 'default');
  return hasSource || (value ?? fallback) !== undefined;
}

/** `inputs` are the callee's, if it is known. The store of an artifact that it has no input for is never read. */
export function checkArguments(
  field: Field,
  given: Parameters | undefined,
  inputs?: Parameters,
): [Field, Parameter][] {
  const parameters = checkParameters(field.at('parameters'), given?.parameters);
  for (const [at, { value, default: fallback, enum: choices }] of parameters) {
    const chosen = value ?? fallback;
    if (choices && chosen !== undefined && !hasTags(chosen) && !choices.includes(chosen))
      at.error(`the value must be one of: ${choices.join(', ')}`);
  }
  const declared = new Set(inputs?.artifacts?.map(({ name }) => name));
  const knownToSource = ({ name }: Artifact): KnownVariables => ({
    ...field.known,
    mayBeUnread: !declared.has(name) && inputs !== undefined,
  });
  for (const [at, artifact] of checkArtifacts(field.at('artifacts'), given?.artifacts, { knownToSource }))
    checkSource(at, artifact);
  return parameters;
}

/** The checks that arguments and inputs have in common. */
export function checkParameters(
  field: Field,
  given: readonly Parameter[] | undefined,
  knownTo: (parameter: Parameter) => KnownVariables = () => field.known,
): [Field, Parameter][] {
  const parameters = field
    .items(given)
    .map(([at, parameter]): [Field, Parameter] => [at.knowing(knownTo(parameter)), parameter]);
  checkNames(parameters, 'parameter');
  for (const [at, { value, default: fallback, valueFrom, globalName }] of parameters) {
    at.at('valueFrom').refuseFields(valueFrom, unsupportedFields.source);
    at.checkTags({ value, default: fallback, valueFrom: { configMapKeyRef: valueFrom?.configMapKeyRef } });
    if (globalName) at.at('globalName').warning("'globalName' has an effect only on an output.");
  }
  return parameters;
}

/** Values may name each other, but not in a circle. */
export function checkParameterCycles(
  root: 'workflow' | 'inputs',
  parameters: readonly [Field, Parameter][],
  severity: 'error' | 'warning' = 'error',
): void {
  const tagOf = ({ name }: Parameter): string => `${root}.parameters.${name}`;
  const keepTag = (): undefined => undefined;
  const withoutExpressions = (text = ''): string => substitute(text, keepTag, () => '');
  const texts = new Map(
    parameters.map(([, it]) => [tagOf(it), { authored: withoutExpressions(it.value ?? it.default) }]),
  );
  const scope = new Scope((name) => texts.get(name) ?? '');
  for (const [field, parameter] of parameters) {
    const [problem] = problemsOf([], () => scope.value(tagOf(parameter)));
    if (problem) return field[severity](problem.message);
  }
}
