import { parseDuration, type Problem } from '@belay/core';
import { storeKindOf } from '../artifacts/location.ts';
import { isComplete } from '../artifacts/repository.ts';
import type { Template } from '../spec/schema.ts';
import {
  annotationIn,
  readCount,
  readSeconds,
  resultAnnotation,
  unpackRatioAnnotation,
} from '../spec/settings.ts';
import { kindOf, type Step, type StepOf } from '../templates/kinds.ts';
import { bodiesOf, bodyFields } from '../templates/schemas.ts';
import { checkLocation } from './artifacts.ts';
import { checkTemplateCluster } from './cluster.ts';
import type { CheckContext, StepValidators } from './context.ts';
import { checkDag } from './dag.ts';
import type { Field } from './field.ts';
import { checkInputs } from './inputs.ts';
import { extend } from './known-variables.ts';
import { checkSteps } from './members.ts';
import { checkMemoize } from './memoize.ts';
import { checkMetrics } from './metrics.ts';
import { checkOutputs } from './outputs.ts';
import { checkTemplatePod } from './pod.ts';
import { checkOnStop, checkRetryStrategy, checkSynchronization } from './strategies.ts';
import { hasTags } from './tags.ts';
import { templateVariables } from './variables.ts';

/** Checks a template and its inline templates. */
export async function checkTemplate(outer: CheckContext, field: Field, template: Template): Promise<void> {
  const context: CheckContext = { ...outer, unchecked: [[field, template]] };
  // Checking one adds its inline templates to the list.
  for (const [at, next] of context.unchecked) {
    const inside = at.knowing(extend(at.known, templateVariables(next)));
    checkInputs(inside.at('inputs'), next.inputs, context.omittedInputs.get(next));
    checkSettings(inside, next);
    checkTemplateCluster(context, inside, next);
    checkMemoize(context, inside.at('memoize'), next);
    checkBody(context, inside, next);
    const draft = kindOf(next)?.draftOf?.(next);
    if (draft === undefined) continue;
    for (const problem of (await validate(context.validators, draft.step.kind, draft.step)) ?? [])
      at.problems.push({ ...problem, path: [...at.path, ...draft.locate(problem.path)] });
  }
}

function checkSettings(field: Field, template: Template): void {
  const bodies = bodiesOf(template);
  if (bodies.length > 1) field.error(`has ${bodies.join(' and ')}, but a template does one thing. Split it.`);
  if (bodies.length === 0)
    field.error(`does nothing. Give it ${bodyFields.slice(0, -1).join(', ')} or ${bodyFields.at(-1)}.`);

  checkRetryStrategy(field.at('retryStrategy'), template.retryStrategy);
  field.at('timeout').checkText(template.timeout, parseDuration);
  checkSynchronization(field.at('synchronization'), template.synchronization);
  field.at('pendingTimeout').checkText(template.pendingTimeout, parseDuration);
  field.at('activeDeadlineSeconds').checkText(template.activeDeadlineSeconds, readCount);
  field.at('suspend', 'duration').checkText(template.suspend?.duration, readSeconds);
  for (const [key, text] of Object.entries(template.annotations ?? {}))
    field.at('annotations', key).checkTags(text);
  checkTemplatePod(field, template);
  checkOnStop(field, template);
  checkStorage(field, template);
  checkMetrics(field, template.metrics?.prometheus);

  const isLeaf = template.steps === undefined && template.dag === undefined;
  for (const key of isLeaf ? [] : (['timeout', 'pendingTimeout', 'activeDeadlineSeconds'] as const))
    if (template[key])
      field.at(key).error('is only valid for leaf templates. Set it on the steps, or on the workflow.');
  for (const key of isLeaf ? (['parallelism', 'failFast'] as const) : [])
    if (template[key]) field.at(key).warning('has an effect only on steps and dag.');
}

/** The settings about where results go. */
function checkStorage(field: Field, template: Template): void {
  const { archiveLocation = {} } = template;
  checkLocation(field.at('archiveLocation'), archiveLocation);
  if (storeKindOf(archiveLocation) && !isComplete(archiveLocation))
    field.at('archiveLocation').warning('needs both a store and a key, so the repository is used instead.');
  if ((annotationIn(template, resultAnnotation) ?? 'tail') !== 'tail')
    field.at('annotations', resultAnnotation).error("must be 'tail'");
  field
    .at('annotations', unpackRatioAnnotation)
    .checkText(annotationIn(template, unpackRatioAnnotation), readCount);
}

function checkBody(context: CheckContext, field: Field, template: Template): void {
  kindOf(template)?.check(field, template);
  let { known } = field;
  if (template.steps) known = checkSteps(context, field.at('steps'), template.steps);
  if (template.dag) known = checkDag(context, field.at('dag'), template.dag);
  if (bodiesOf(template).length > 0) checkOutputs(field.at('outputs').knowing(known), template);
}

function validate<Kind extends Step['kind']>(
  validators: StepValidators,
  kind: Kind,
  step: StepOf<Kind>,
): Promise<readonly Problem[]> | undefined {
  return validators[kind]?.(step, hasTags);
}
