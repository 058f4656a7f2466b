// Checks of parameters and artifacts, as inputs and as arguments.
import type { FieldPath } from '@belay/core';
import { Scope, substitute } from '@belay/expressions';
import { forwardedName, hasContent } from '../spec/artifacts.ts';
import type { Artifact, Parameter, Parameters } from '../spec/schema.ts';
import { givenFields, unsupportedFields } from '../spec/unsupported-fields.ts';
import type { KnownVariables } from './known-variables.ts';
import { indexed, type ProblemList } from './problem-list.ts';
import { checkAllTags, checkTags, hasTags } from './tags.ts';

/** A source that Belay refuses counts as a value, since it has been reported already. */
export function hasValue({ value, default: fallback, valueFrom }: Parameter): boolean {
  return (
    (value ?? fallback) !== undefined ||
    givenFields(valueFrom).some((field) => field !== 'supplied' && field !== 'default')
  );
}

export function checkArguments(
  problems: ProblemList,
  path: FieldPath,
  container: Parameters | undefined,
  known: KnownVariables,
): [FieldPath, Parameter][] {
  const parameters = checkParameters(problems, path, container, known);
  for (const [at, { value, default: fallback, enum: choices }] of parameters) {
    const chosen = value ?? fallback;
    if (choices && chosen !== undefined && !hasTags(chosen) && !choices.includes(chosen))
      problems.error(at, `the value must be one of: ${choices.join(', ')}`);
  }
  for (const [at, artifact] of indexed([...path, 'artifacts'], container?.artifacts)) {
    const name = forwardedName(artifact);
    if (artifact.from && name === undefined)
      problems.refuse([...at, 'from'], "an artifact from anywhere but the template's own inputs");
    else if (name !== undefined) checkTags(problems, [...at, 'from'], artifact.from, known);
    else if (givenFields(artifact).length === 1) problems.error(at, 'needs one of: raw, http, from');
  }
  return parameters;
}

/** What arguments and inputs have in common. */
export function checkParameters(
  problems: ProblemList,
  path: FieldPath,
  container: Parameters | undefined,
  known: KnownVariables,
): [FieldPath, Parameter][] {
  const parameters = indexed([...path, 'parameters'], container?.parameters);
  const artifacts = indexed([...path, 'artifacts'], container?.artifacts);
  for (const named of [parameters, artifacts])
    problems.names(
      named.map(([at, { name }]) => [at, name]),
      'parameter',
    );
  for (const [at, { value, default: fallback, valueFrom, globalName }] of parameters) {
    problems.refuseFields([...at, 'valueFrom'], valueFrom, unsupportedFields.source);
    checkAllTags(
      problems,
      at,
      { value, default: fallback, valueFrom: { configMapKeyRef: valueFrom?.configMapKeyRef } },
      known,
    );
    if (globalName) problems.warning([...at, 'globalName'], "'globalName' has an effect only on an output.");
  }
  for (const [at, artifact] of artifacts) checkArtifact(problems, at, artifact, known);
  return parameters;
}

export function checkArtifact(
  problems: ProblemList,
  path: FieldPath,
  artifact: Artifact,
  known: KnownVariables,
): void {
  const { raw, http, archive, from } = artifact;
  problems.refuseFields(path, artifact, unsupportedFields.artifact);
  problems.refuseFields([...path, 'http'], http, unsupportedFields.download);
  problems.refuseFields([...path, 'http', 'auth'], http?.auth, unsupportedFields.auth);
  problems.refuseFields([...path, 'archive'], archive, unsupportedFields.archive);
  checkAllTags(problems, path, { raw, http, path: artifact.path }, known);
  if ((raw && http) || (from && hasContent(artifact)))
    problems.error(path, 'only one of raw, http and from may be given');
}

/** Values may name each other, but not in a circle. */
export function checkParameterCycles(
  problems: ProblemList,
  root: 'workflow' | 'inputs',
  parameters: readonly (readonly [FieldPath, Parameter])[],
): void {
  const tagOf = ({ name }: Parameter): string => `${root}.parameters.${name}`;
  const withoutExpressions = (text = ''): string =>
    substitute(
      text,
      () => undefined,
      () => '',
    );
  const texts = new Map(
    parameters.map(([, it]) => [tagOf(it), { authored: withoutExpressions(it.value ?? it.default) }]),
  );
  const scope = new Scope((name) => texts.get(name) ?? '');
  for (const [path, parameter] of parameters) {
    if (problems.attempt(path, () => scope.value(tagOf(parameter))) === undefined) return;
  }
}
