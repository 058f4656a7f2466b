import { parseDuration, type FieldPath, type Problem } from '@belay/core';
import type { Template } from '../spec/schema.ts';
import { readCount, readSeconds } from '../spec/settings.ts';
import { unsupportedFields } from '../spec/unsupported-fields.ts';
import { kindOf, type Step, type StepOf } from '../templates/kinds.ts';
import { bodyFields } from '../templates/schemas.ts';
import type { CheckContext } from './context.ts';
import { checkParameterCycles, checkParameters } from './data.ts';
import { extend, type KnownVariables } from './known-variables.ts';
import { checkDag, checkSteps } from './members.ts';
import { checkOutputs } from './outputs.ts';
import { checkPodFields, podVariablesOf } from './pod.ts';
import { checkRetryStrategy, checkSynchronization, retryVariables } from './strategies.ts';
import { hasTags, settingChecker } from './tags.ts';

export function checkTemplate(
  context: CheckContext,
  path: FieldPath,
  template: Template,
  globals: KnownVariables,
): void {
  const { problems } = context;
  const inputs = (template.inputs?.parameters ?? []).map(({ name }) => `inputs.parameters.${name}`);
  const known = extend(globals, [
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
  const setting = settingChecker(problems, path, known);

  const refused = problems.refuseFields(path, template, unsupportedFields.template);
  const fields: Readonly<Record<string, unknown>> = template;
  const bodies = bodyFields.filter((field) => fields[field] !== undefined);
  if (bodies.length > 1)
    problems.error(path, `has ${bodies.join(' and ')}, but a template does one thing. Split it.`);
  if (bodies.length === 0 && !refused)
    problems.error(
      path,
      `does nothing. Give it ${bodyFields.slice(0, -1).join(', ')} or ${bodyFields.at(-1)}.`,
    );

  const declared = checkParameters(problems, [...path, 'inputs'], template.inputs, known);
  checkParameterCycles(problems, 'inputs', declared);
  checkRetryStrategy(problems, [...path, 'retryStrategy'], template.retryStrategy, known);
  setting(['timeout'], template.timeout, parseDuration);
  checkSynchronization(problems, [...path, 'synchronization'], template.synchronization, known);
  setting(['pendingTimeout'], template.pendingTimeout, parseDuration);
  setting(['activeDeadlineSeconds'], template.activeDeadlineSeconds, readCount);
  setting(['suspend', 'duration'], template.suspend?.duration, readSeconds);
  for (const [key, text] of Object.entries(template.annotations ?? {})) setting(['annotations', key], text);
  checkPodFields(problems, path, template, known);

  const composite = template.steps !== undefined || template.dag !== undefined;
  for (const field of ['timeout', 'pendingTimeout', 'activeDeadlineSeconds'] as const) {
    if (!composite || !template[field]) continue;
    problems.error(
      [...path, field],
      'is only valid for leaf templates. Set it on the steps, or on the workflow.',
    );
  }
  for (const field of ['parallelism', 'failFast'] as const)
    if (!composite && template[field])
      problems.warning([...path, field], 'has an effect only on steps and dag.');

  kindOf(template)?.check(problems, path, template, known);

  let forOutputs = known;
  if (template.steps) forOutputs = checkSteps(context, [...path, 'steps'], template.steps, known);
  if (template.dag) forOutputs = checkDag(context, [...path, 'dag'], template.dag, known);
  if (bodies.length > 0) checkOutputs(problems, [...path, 'outputs'], template, forOutputs);
}

/** Adds the problems that the runtime's validator finds, at their places in the template. */
export async function validateStep(
  { problems, validators }: CheckContext,
  path: FieldPath,
  template: Template,
): Promise<void> {
  const draft = kindOf(template)?.draftOf?.(template);
  if (draft === undefined) return;
  const validate = <Kind extends Step['kind']>(
    kind: Kind,
    step: StepOf<Kind>,
  ): Promise<readonly Problem[]> | undefined => validators[kind]?.(step, hasTags);
  for (const problem of (await validate(draft.step.kind, draft.step)) ?? [])
    problems.all.push({ ...problem, path: [...path, ...draft.locate(problem.path)] });
}
