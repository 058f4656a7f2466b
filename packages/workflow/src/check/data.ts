// Checks of parameters and artifacts, as inputs and as arguments.
import type { FieldPath } from '@belay/core';
import { Scope, substitute } from '@belay/expressions';
import { handedOn, hasContent } from '../spec/artifacts.ts';
import type { Artifact, Parameter, Parameters } from '../spec/schema.ts';
import { givenFields, support } from '../spec/support.ts';
import { indexed, type Findings } from './findings.ts';
import { checkAllTags, checkTags, isPending } from './tags.ts';
import type { Vocabulary } from './vocabulary.ts';

/** A source that Belay refuses counts, since it has been reported already. */
export function hasValue({ value, default: fallback, valueFrom }: Parameter): boolean {
  return (
    (value ?? fallback) !== undefined ||
    givenFields(valueFrom).some((field) => field !== 'supplied' && field !== 'default')
  );
}

export function checkArguments(
  findings: Findings,
  path: FieldPath,
  container: Parameters | undefined,
  vocabulary: Vocabulary,
): [FieldPath, Parameter][] {
  const parameters = checkParameters(findings, path, container, vocabulary);
  for (const [at, { value, default: fallback, enum: choices }] of parameters) {
    const chosen = value ?? fallback;
    if (choices && chosen !== undefined && !isPending(chosen) && !choices.includes(chosen))
      findings.error(at, `the value must be one of: ${choices.join(', ')}`);
  }
  for (const [at, artifact] of indexed([...path, 'artifacts'], container?.artifacts)) {
    const name = handedOn(artifact);
    if (artifact.from && name === undefined)
      findings.refuse([...at, 'from'], "an artifact from anywhere but the template's own inputs");
    else if (name !== undefined) checkTags(findings, [...at, 'from'], artifact.from, vocabulary);
    else if (givenFields(artifact).length === 1) findings.error(at, 'needs one of: raw, http, from');
  }
  return parameters;
}

/** What arguments and inputs have in common. */
export function checkParameters(
  findings: Findings,
  path: FieldPath,
  container: Parameters | undefined,
  vocabulary: Vocabulary,
): [FieldPath, Parameter][] {
  const parameters = indexed([...path, 'parameters'], container?.parameters);
  const artifacts = indexed([...path, 'artifacts'], container?.artifacts);
  for (const named of [parameters, artifacts])
    findings.names(
      named.map(([at, { name }]) => [at, name]),
      'parameter',
    );
  for (const [at, { value, default: fallback, valueFrom, globalName }] of parameters) {
    findings.support([...at, 'valueFrom'], valueFrom, support.source);
    checkAllTags(
      findings,
      at,
      { value, default: fallback, valueFrom: { configMapKeyRef: valueFrom?.configMapKeyRef } },
      vocabulary,
    );
    if (globalName) findings.warning([...at, 'globalName'], "'globalName' has an effect only on an output.");
  }
  for (const [at, artifact] of artifacts) checkArtifact(findings, at, artifact, vocabulary);
  return parameters;
}

export function checkArtifact(
  findings: Findings,
  path: FieldPath,
  artifact: Artifact,
  vocabulary: Vocabulary,
): void {
  const { raw, http, archive, from } = artifact;
  findings.support(path, artifact, support.artifact);
  findings.support([...path, 'http'], http, support.download);
  findings.support([...path, 'http', 'auth'], http?.auth, support.auth);
  findings.support([...path, 'archive'], archive, support.archive);
  checkAllTags(findings, path, { raw, http, path: artifact.path }, vocabulary);
  if ((raw && http) || (from && hasContent(artifact)))
    findings.error(path, 'only one of raw, http and from may be given');
}

/** Values may name each other, but not in a circle. */
export function checkParameterCycles(
  findings: Findings,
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
    if (findings.attempt(path, () => scope.value(tagOf(parameter))) === undefined) return;
  }
}
