// Checks of parameters and artifacts, as inputs and as arguments.
import { Scope, substitute } from '@belay/expressions';
import { forwardedName, hasContent } from '../spec/artifacts.ts';
import type { Artifact, Parameter, Parameters } from '../spec/schema.ts';
import { givenFields, unsupportedFields } from '../spec/unsupported-fields.ts';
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
  for (const [at, artifact] of field.at('artifacts').items(given?.artifacts)) {
    if (forwardedName(artifact) !== undefined) at.at('from').checkTags(artifact.from);
    else if (artifact.from) at.at('from').refuse("an artifact from anywhere but the template's own inputs");
    else if (givenFields(artifact).length === 1) at.error('needs one of: raw, http, from');
  }
  return parameters;
}

/** The checks that arguments and inputs have in common. */
export function checkParameters(field: Field, given: Parameters | undefined): [Field, Parameter][] {
  const parameters = field.at('parameters').items(given?.parameters);
  const artifacts = field.at('artifacts').items(given?.artifacts);
  checkNames(parameters, 'parameter');
  checkNames(artifacts, 'parameter');
  for (const [at, { value, default: fallback, valueFrom, globalName }] of parameters) {
    at.at('valueFrom').refuseFields(valueFrom, unsupportedFields.source);
    at.checkTags({ value, default: fallback, valueFrom: { configMapKeyRef: valueFrom?.configMapKeyRef } });
    if (globalName) at.at('globalName').warning("'globalName' has an effect only on an output.");
  }
  for (const [at, artifact] of artifacts) checkArtifact(at, artifact);
  return parameters;
}

export function checkArtifact(field: Field, artifact: Artifact): void {
  const { raw, http, archive, from, path } = artifact;
  field.refuseFields(artifact, unsupportedFields.artifact);
  field.at('http').refuseFields(http, unsupportedFields.download);
  field.at('http', 'auth').refuseFields(http?.auth, unsupportedFields.auth);
  field.at('archive').refuseFields(archive, unsupportedFields.archive);
  field.checkTags({ raw, http, path });
  if ((raw && http) || (from && hasContent(artifact)))
    field.error('only one of raw, http and from may be given');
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
