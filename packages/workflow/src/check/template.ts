import { parseDuration, type FieldPath, type Problem } from '@belay/core';
import { helmOutputs, helmStepOf, type HelmStep } from '../spec/helm-step.ts';
import { hasContainer } from '../spec/pod.ts';
import { readOutputsOf, resourceStepOf, type ResourceStep } from '../spec/resource-step.ts';
import type { RetryStrategy, Template } from '../spec/schema.ts';
import { readCount, readPause, readRetryPolicy } from '../spec/settings.ts';
import { givenFields, support } from '../spec/support.ts';
import { checkParameterCycles, checkParameters, type Checker } from './calls.ts';
import { indexed, type Findings } from './findings.ts';
import { checkDag, checkSteps } from './members.ts';
import { checkPodFields, podVariablesOf } from './pod.ts';
import { checkPlugin } from './plugin.ts';
import { checkTags, extend, isPending, type Vocabulary } from './vocabulary.ts';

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
    ...podVariablesOf(template),
    'inputs.parameters',
    'steps.name',
    'tasks.name',
  ]);
  const setting = settingChecker(findings, path, vocabulary);

  const refused = findings.support(path, template, support.template);
  const bodies = (['steps', 'dag', 'container', 'script', 'resource', 'plugin', 'suspend'] as const).filter(
    (kind) => template[kind] !== undefined,
  );
  if (bodies.length > 1)
    findings.error(path, `has ${bodies.join(' and ')}, but a template does one thing. Split it.`);
  if (bodies.length === 0 && !refused)
    findings.error(path, 'does nothing. Give it steps, dag, container, script, resource, plugin or suspend.');

  const declared = checkParameters(findings, [...path, 'inputs'], template.inputs, vocabulary);
  checkParameterCycles(findings, 'inputs', declared);
  checkRetryStrategy(findings, [...path, 'retryStrategy'], template.retryStrategy, vocabulary);
  setting(['timeout'], template.timeout, parseDuration);
  setting(['activeDeadlineSeconds'], template.activeDeadlineSeconds, readCount);
  setting(['suspend', 'duration'], template.suspend?.duration, readPause);
  for (const [key, text] of Object.entries(template.annotations ?? {})) setting(['annotations', key], text);
  checkPodFields(findings, path, template, vocabulary);

  const composite = template.steps !== undefined || template.dag !== undefined;
  for (const field of ['timeout', 'activeDeadlineSeconds'] as const) {
    if (!composite || !template[field]) continue;
    findings.error(
      [...path, field],
      'is only valid for leaf templates. Set it on the steps, or on the workflow.',
    );
  }
  if (!composite && template.parallelism)
    findings.error([...path, 'parallelism'], 'is only valid for steps and dag');

  findings.support([...path, 'resource'], template.resource, support.resource);
  for (const [field, value] of Object.entries(template.resource ?? {})) {
    if (typeof value === 'string') setting(['resource', field], value);
  }
  template.resource?.flags?.forEach((flag, index) => setting(['resource', 'flags', index], flag));
  if (template.plugin) checkPlugin(findings, [...path, 'plugin'], template.plugin, vocabulary);

  let forOutputs = vocabulary;
  if (template.steps) forOutputs = checkSteps(checker, [...path, 'steps'], template.steps, vocabulary);
  if (template.dag) forOutputs = checkDag(checker, [...path, 'dag'], template.dag, vocabulary);
  if (bodies.length > 0) checkOutputs(findings, [...path, 'outputs'], template, forOutputs);
}

export function checkRetryStrategy(
  findings: Findings,
  path: FieldPath,
  strategy: RetryStrategy | undefined,
  vocabulary: Vocabulary,
): void {
  if (strategy === undefined) return;
  const setting = settingChecker(findings, path, vocabulary);
  findings.support(path, strategy, support.retryStrategy);
  setting(['limit'], strategy.limit, readCount);
  setting(['retryPolicy'], strategy.retryPolicy, readRetryPolicy);
  const { backoff = {} } = strategy;
  setting(['backoff', 'factor'], backoff.factor, readCount);
  for (const field of ['duration', 'cap', 'maxDuration'] as const)
    setting(['backoff', field], backoff[field], readPause);
  if (!backoff.duration && (backoff.factor || backoff.cap)) {
    findings.error([...path, 'backoff', 'duration'], 'is required beside factor and cap');
  }
}

function checkOutputs(findings: Findings, path: FieldPath, template: Template, vocabulary: Vocabulary): void {
  findings.support(path, template.outputs, support.outputs);
  const outputs = indexed([...path, 'parameters'], template.outputs?.parameters);
  findings.names(
    outputs.map(([at, { name }]) => [at, name]),
    'parameter',
  );
  const fitting = template.resource
    ? ['jsonPath', 'jqFilter']
    : template.steps || template.dag
      ? ['parameter']
      : hasContainer(template)
        ? ['path']
        : [];
  for (const [at, output] of outputs) {
    const setting = settingChecker(findings, at, vocabulary);
    setting(['value'], output.value);
    setting(['globalName'], output.globalName);
    if (findings.support([...at, 'valueFrom'], output.valueFrom, support.valueFrom)) continue;
    const fields = (['parameter', 'jsonPath', 'jqFilter', 'path', 'default'] as const).filter(
      (field) => output.valueFrom?.[field],
    );
    for (const field of fields) setting(['valueFrom', field], output.valueFrom?.[field]);

    const sources = fields.filter((field) => field !== 'default');
    const wellFormed =
      output.value === undefined
        ? sources.length === 1 && fitting.includes(sources.join())
        : sources.length === 0;
    if (template.plugin && helmOutputs.includes(output.name)) {
      if (output.value !== undefined || sources.length > 0)
        findings.error(at, 'is set by the Helm step. Keep only its name, globalName and valueFrom.default.');
    } else if (template.plugin && !wellFormed) {
      findings.error(at, `needs a value: a Helm step gives only ${helmOutputs.join(' and ')}`);
    } else if (!wellFormed) {
      findings.error(
        at,
        `needs exactly one of: ${['value', ...fitting.map((field) => `valueFrom.${field}`)].join(', ')}`,
      );
    }
    if (output.default !== undefined)
      findings.warning([...at, 'default'], 'has no effect. Move it under valueFrom.');
  }
}

/** Checks a text's tags and, if it has none, that `read` accepts it. */
function settingChecker(
  findings: Findings,
  base: FieldPath,
  vocabulary: Vocabulary,
): (path: FieldPath, text: string | undefined, read?: (text: string) => unknown) => void {
  return (path, text, read) => {
    checkTags(findings, [...base, ...path], text, vocabulary);
    if (read && text && !isPending(text)) findings.attempt([...base, ...path], () => read(text));
  };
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
  const step = resourceStepOf(template, (text) => text);
  if (step === undefined || givenFields(template.resource).includes('manifestFrom')) return [];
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
