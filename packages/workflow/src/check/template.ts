import { parseDuration, type FieldPath, type Problem } from '@belay/core';
import { hasContent } from '../spec/artifacts.ts';
import { helmStepOf, type HelmStep } from '../spec/helm-step.ts';
import { bodyFields } from '../spec/merge.ts';
import { readOutputsOf, resourceStepOf, type ResourceStep } from '../spec/resource-step.ts';
import type { Template } from '../spec/schema.ts';
import { readCount, readPause } from '../spec/settings.ts';
import { support } from '../spec/support.ts';
import type { Checker } from './calls.ts';
import { checkArtifact, checkParameterCycles, checkParameters } from './data.ts';
import type { Findings } from './findings.ts';
import { checkDag, checkSteps } from './members.ts';
import { checkOutputs } from './outputs.ts';
import { checkPlugin } from './plugin.ts';
import { checkPodFields, podVariablesOf } from './pod.ts';
import { checkRetryStrategy, checkSynchronization, retryVariables } from './strategies.ts';
import { checkAllTags, checkExpression, isPending, settingChecker } from './tags.ts';
import { extend, type Vocabulary } from './vocabulary.ts';

type Validator<Step> = (step: Step, isPending: (text: string) => boolean) => Promise<readonly Problem[]>;

/** The checks that belong to whoever carries a kind of step out. They skip texts that are pending. */
export interface StepValidators {
  readonly resource: Validator<ResourceStep>;
  readonly helm: Validator<HelmStep>;
}

export function checkTemplate(
  checker: Checker,
  path: FieldPath,
  template: Template,
  globals: Vocabulary,
): void {
  const { findings } = checker;
  const inputs = (template.inputs?.parameters ?? []).map(({ name }) => `inputs.parameters.${name}`);
  const vocabulary = extend(globals, [
    ...inputs,
    ...(template.inputs?.artifacts ?? []).flatMap(({ name }) => [
      `inputs.artifacts.${name}`,
      `inputs.artifacts.${name}.path`,
    ]),
    ...podVariablesOf(template),
    ...retryVariables,
    'node.name',
    'inputs.parameters',
    'steps.name',
    'tasks.name',
  ]);
  const setting = settingChecker(findings, path, vocabulary);

  const refused = findings.support(path, template, support.template);
  const bodies = bodyFields.filter((kind) => template[kind] !== undefined);
  if (bodies.length > 1)
    findings.error(path, `has ${bodies.join(' and ')}, but a template does one thing. Split it.`);
  if (bodies.length === 0 && !refused)
    findings.error(
      path,
      'does nothing. Give it steps, dag, container, script, resource, http, plugin or suspend.',
    );

  const declared = checkParameters(findings, [...path, 'inputs'], template.inputs, vocabulary);
  checkParameterCycles(findings, 'inputs', declared);
  checkRetryStrategy(findings, [...path, 'retryStrategy'], template.retryStrategy, vocabulary);
  setting(['timeout'], template.timeout, parseDuration);
  checkSynchronization(findings, [...path, 'synchronization'], template.synchronization, vocabulary);
  setting(['pendingTimeout'], template.pendingTimeout, parseDuration);
  setting(['activeDeadlineSeconds'], template.activeDeadlineSeconds, readCount);
  setting(['suspend', 'duration'], template.suspend?.duration, readPause);
  for (const [key, text] of Object.entries(template.annotations ?? {})) setting(['annotations', key], text);
  checkPodFields(findings, path, template, vocabulary);

  const composite = template.steps !== undefined || template.dag !== undefined;
  for (const field of ['timeout', 'pendingTimeout', 'activeDeadlineSeconds'] as const) {
    if (!composite || !template[field]) continue;
    findings.error(
      [...path, field],
      'is only valid for leaf templates. Set it on the steps, or on the workflow.',
    );
  }
  for (const field of ['parallelism', 'failFast'] as const)
    if (!composite && template[field])
      findings.warning([...path, field], 'has an effect only on steps and dag.');

  checkResource(findings, [...path, 'resource'], template, vocabulary);
  if (template.http) checkHttp(findings, [...path, 'http'], template.http, vocabulary);
  if (template.plugin) checkPlugin(findings, [...path, 'plugin'], template.plugin, vocabulary);

  let forOutputs = vocabulary;
  if (template.steps) forOutputs = checkSteps(checker, [...path, 'steps'], template.steps, vocabulary);
  if (template.dag) forOutputs = checkDag(checker, [...path, 'dag'], template.dag, vocabulary);
  if (bodies.length > 0) checkOutputs(findings, [...path, 'outputs'], template, forOutputs);
}

function checkResource(
  findings: Findings,
  path: FieldPath,
  { resource, inputs }: Template,
  vocabulary: Vocabulary,
): void {
  const { manifestFrom, ...fields } = resource ?? {};
  checkAllTags(findings, path, fields, vocabulary);
  if (manifestFrom === undefined) return;
  const { artifact } = manifestFrom;
  const at = [...path, 'manifestFrom', 'artifact'];
  checkArtifact(findings, at, artifact, vocabulary);
  if (resource?.manifest)
    findings.error([...path, 'manifestFrom'], 'only one of manifest and manifestFrom may be given');
  if (!hasContent(artifact) && !inputs?.artifacts?.some(({ name }) => name === artifact.name))
    findings.error([...at, 'name'], `the template has no input artifact '${artifact.name}'`);
}

function checkHttp(
  findings: Findings,
  path: FieldPath,
  http: NonNullable<Template['http']>,
  vocabulary: Vocabulary,
): void {
  const { successCondition, ...fields } = http;
  checkAllTags(findings, path, fields, vocabulary);
  if (!isPending(http.url) && !/^https?:\/\/./i.test(http.url))
    findings.error([...path, 'url'], 'must start with http:// or https://');
  const exchange = ['statusCode', 'body', 'headers'].map((name) => `response.${name}`);
  const request = ['method', 'url', 'body', 'headers'].map((name) => `request.${name}`);
  if (successCondition)
    checkExpression(
      findings,
      [...path, 'successCondition'],
      successCondition,
      extend(vocabulary, [...exchange, ...request]),
    );
}

/** The problems that the step's own validator finds, at their places in the template. */
export async function checkStep(
  path: FieldPath,
  template: Template,
  validators: StepValidators,
): Promise<Problem[]> {
  const helmStep = helmStepOf(template, (text) => text);
  if (helmStep !== undefined) {
    const problems = await validators.helm(helmStep, isPending);
    return problems.map((problem) => ({ ...problem, path: [...path, 'plugin', 'helm', ...problem.path] }));
  }
  // A manifest from an artifact is known only later, like one that is a tag.
  const later = template.resource?.manifestFrom && {
    name: '',
    raw: { data: '{{inputs.artifacts.manifest}}' },
  };
  const step = resourceStepOf(template, (text) => text, later);
  if (step === undefined) return [];
  const declared = template.outputs?.parameters ?? [];
  const positions = readOutputsOf(template).map((output) => declared.indexOf(output));
  return (await validators.resource(step, isPending)).map((problem) => {
    const [field, index, ...rest] = problem.path;
    if (field !== 'outputs') return { ...problem, path: [...path, 'resource', ...problem.path] };
    const position = typeof index === 'number' ? positions[index] : undefined;
    const inside = position === undefined ? [] : ['parameters', position, 'valueFrom', ...rest];
    return { ...problem, path: [...path, 'outputs', ...inside] };
  });
}
