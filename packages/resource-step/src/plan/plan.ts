import {
  Lane,
  parseCondition,
  parseJq,
  parseJsonPath,
  type Condition,
  type Criteria,
} from '@belay/conditions';
import { BelayError, didYouMean, type FieldPath, type Problem } from '@belay/core';
import type { Output } from '../outputs.ts';
import { actions, mergeStrategies, type Action, type MergeStrategy, type ResourceStep } from '../step.ts';
import type { Flags } from './flag-table.ts';
import { readFlags } from './flags.ts';
import { readManifest } from './manifest.ts';
import { Validation } from './validation.ts';
import { readWork, type PlannedWork } from './work.ts';

/** A step with every text parsed, so that no mistake in it can show after a write. */
export interface Plan extends Criteria {
  readonly work: PlannedWork;
  readonly flags: Flags;
  readonly setOwnerReference: boolean;
  readonly outputs: readonly Output[];
}

/** Whether the step may raise `metadata.generation`, so that an older status must not end its wait. */
export function writesSpec({ work, flags }: Plan): boolean {
  return work.action !== 'get' && flags.subresource !== 'status';
}

/**
 * All that can be found wrong with a step without a cluster. Paths are relative to the step. Texts for which
 * `isPending` holds are left until the step runs.
 */
export async function checkResourceStep(
  step: ResourceStep,
  isPending: (text: string) => boolean,
  { inPod = false } = {},
): Promise<Problem[]> {
  const check = new Validation(isPending, inPod, new Lane());
  await buildPlan(step, check);
  return check.problems;
}

/** Rejects with the step's first mistake. */
export async function planStep(
  step: ResourceStep,
  onWarning: (message: string) => void,
  inPod = false,
  lane?: Lane,
): Promise<Plan> {
  const check = new Validation(undefined, inPod, lane);
  const plan = await buildPlan(step, check);
  if (plan === undefined || check.errors.length > 0) throw BelayError.from(check.errors[0]);
  for (const { message } of check.problems) onWarning(message);
  return plan;
}

async function buildPlan(step: ResourceStep, check: Validation): Promise<Plan | undefined> {
  const action = oneOf('action', step.action, actions, check);
  const strategy =
    action === 'patch' && step.mergeStrategy
      ? oneOf('mergeStrategy', step.mergeStrategy, mergeStrategies, check)
      : undefined;
  const line = readFlags(step.flags ?? [], action, check);
  const sources = readManifest(step.manifest ?? '', check);
  const strategyIsKnown = action !== 'patch' || !step.mergeStrategy || strategy !== undefined;
  const work = action && strategyIsKnown ? readWork({ action, strategy, sources, line }, check) : undefined;
  if (action !== undefined) checkUnusedFields(step, action, strategy, check);

  const success = await readCondition(step, 'success', check);
  const failure = await readCondition(step, 'failure', check);
  const outputs = await readOutputs(step, check);
  const setOwnerReference = step.setOwnerReference ?? false;
  return work && line && { work, flags: line.flags, setOwnerReference, success, failure, outputs };
}

function oneOf<Word extends string>(
  field: string,
  text: string,
  words: readonly Word[],
  check: Validation,
): Word | undefined {
  const word = words.find((candidate) => candidate === text);
  if (word !== undefined || check.isPending(text)) return word;
  const reason = `${field} must be one of: ${words.join(', ')}`;
  const remedy = didYouMean(text, words);
  return check.refuse([field], new BelayError('InvalidWorkflow', reason, { remedy }));
}

/** The fields that this action has no use for. */
function checkUnusedFields(
  step: ResourceStep,
  action: Action,
  strategy: MergeStrategy | undefined,
  check: Validation,
): void {
  const refuse = (path: FieldPath, reason: string, remedy: string): void =>
    check.refuse(path, new BelayError('InvalidWorkflow', reason, { remedy }));

  if (step.mergeStrategy && action !== 'patch')
    check.warn(['mergeStrategy'], `mergeStrategy has no effect on ${action}: it is for patch.`);
  if (step.setOwnerReference && (action === 'get' || action === 'delete'))
    check.warn(['setOwnerReference'], `setOwnerReference has no effect on ${action}.`);
  if (step.setOwnerReference && strategy === 'json')
    refuse(['setOwnerReference'], 'setOwnerReference cannot be used with a JSON patch', 'Use a merge patch.');

  if (action === 'delete') {
    const field = (['successCondition', 'failureCondition', 'outputs'] as const).find(
      (key) => step[key]?.length,
    );
    if (field === undefined) return;
    refuse(
      [field],
      'successCondition, failureCondition and outputs are not supported for delete action',
      'Remove them: a delete waits until the object is gone.',
    );
  } else if (step.failureCondition && !step.successCondition) {
    check.warn(
      ['failureCondition'],
      'a failureCondition alone is checked once, and the step succeeds if it does not hold yet. ' +
        'Add a successCondition to wait.',
    );
  }
}

async function readCondition(
  step: ResourceStep,
  role: 'success' | 'failure',
  check: Validation,
): Promise<Condition | undefined> {
  const field = `${role}Condition` as const;
  const condition = await check.parse([field], step[field], (text) => parseCondition(text, role, check.lane));
  for (const warning of condition?.warnings ?? []) check.warn([field], warning);
  return condition;
}

async function readOutputs(step: ResourceStep, check: Validation): Promise<Output[]> {
  const outputs: Output[] = [];
  for (const [index, { name, jsonPath, jqFilter, default: fallback = '' }] of step.outputs.entries()) {
    if (!jsonPath && !jqFilter) {
      const reason = `output '${name}': jqFilter or jsonPath must be specified for Resource templates`;
      check.refuse(['outputs', index], new BelayError('InvalidExpression', reason));
    }
    const byPath = await check.parse(['outputs', index, 'jsonPath'], jsonPath, parseJsonPath);
    const byFilter = await check.parse(['outputs', index, 'jqFilter'], jqFilter, (text) =>
      parseJq(text, check.lane),
    );
    const extractor = byPath ?? byFilter;
    if (extractor !== undefined) outputs.push({ name, extractor, fallback });
  }
  return outputs;
}
