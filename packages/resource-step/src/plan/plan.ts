import { Lane, parseCondition, parseJq, parseJsonPath, type Condition } from '@belay/conditions';
import { BelayError, didYouMean, type FieldPath, type Problem } from '@belay/core';
import type { Output } from '../outputs.ts';
import { actions, mergeStrategies, type Action, type MergeStrategy, type ResourceStep } from '../step.ts';
import type { Criteria } from '../wait.ts';
import type { Flags } from './flag-table.ts';
import { readFlags } from './flags.ts';
import { readManifest } from './manifest.ts';
import { Review } from './review.ts';
import { readWork, type Work } from './work.ts';

/** A step with every text parsed, so that no mistake in it can show after a write. */
export interface Plan extends Criteria {
  readonly work: Work;
  readonly flags: Flags;
  readonly setOwnerReference: boolean;
  readonly outputs: readonly Output[];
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
  const review = new Review(isPending, inPod, new Lane());
  await draft(step, review);
  return review.problems;
}

/** Rejects with the step's first mistake. */
export async function planStep(
  step: ResourceStep,
  onWarning: (message: string) => void,
  inPod = false,
  lane?: Lane,
): Promise<Plan> {
  const review = new Review(undefined, inPod, lane);
  const plan = await draft(step, review);
  if (plan === undefined || review.errors.length > 0) throw BelayError.from(review.errors[0]);
  for (const { message } of review.problems) onWarning(message);
  return plan;
}

async function draft(step: ResourceStep, review: Review): Promise<Plan | undefined> {
  const action = oneOf('action', step.action, actions, review);
  const strategy =
    action === 'patch' && step.mergeStrategy
      ? oneOf('mergeStrategy', step.mergeStrategy, mergeStrategies, review)
      : undefined;
  const line = readFlags(step.flags ?? [], action, review);
  const sources = readManifest(step.manifest ?? '', review);
  const strategyIsKnown = action !== 'patch' || !step.mergeStrategy || strategy !== undefined;
  const work = action && strategyIsKnown ? readWork({ action, strategy, sources, line }, review) : undefined;
  if (action !== undefined) checkFit(step, action, strategy, review);

  const success = await readCondition(step, 'success', review);
  const failure = await readCondition(step, 'failure', review);
  const outputs = await readOutputs(step, review);
  const setOwnerReference = step.setOwnerReference ?? false;
  return work && line && { work, flags: line.flags, setOwnerReference, success, failure, outputs };
}

function oneOf<Word extends string>(
  field: string,
  text: string,
  words: readonly Word[],
  review: Review,
): Word | undefined {
  const word = words.find((candidate) => candidate === text);
  if (word !== undefined || review.isPending(text)) return word;
  const reason = `${field} must be one of: ${words.join(', ')}`;
  return review.refuse(
    [field],
    new BelayError('InvalidWorkflow', reason, { remedy: didYouMean(text, words) }),
  );
}

/** The fields that this action has no use for. */
function checkFit(
  step: ResourceStep,
  action: Action,
  strategy: MergeStrategy | undefined,
  review: Review,
): void {
  const refuse = (path: FieldPath, reason: string, remedy: string): void =>
    review.refuse(path, new BelayError('InvalidWorkflow', reason, { remedy }));

  if (step.mergeStrategy && action !== 'patch')
    review.warn(['mergeStrategy'], `mergeStrategy has no effect on ${action}: it is for patch.`);
  if (step.setOwnerReference && (action === 'get' || action === 'delete'))
    review.warn(['setOwnerReference'], `setOwnerReference has no effect on ${action}.`);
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
    review.warn(
      ['failureCondition'],
      'a failureCondition alone is checked once, and the step succeeds if it does not hold yet. ' +
        'Add a successCondition to wait.',
    );
  }
}

async function readCondition(
  step: ResourceStep,
  role: 'success' | 'failure',
  review: Review,
): Promise<Condition | undefined> {
  const field = `${role}Condition` as const;
  const condition = await review.parse([field], step[field], (text) =>
    parseCondition(text, role, review.lane),
  );
  for (const warning of condition?.warnings ?? []) review.warn([field], warning);
  return condition;
}

async function readOutputs(step: ResourceStep, review: Review): Promise<Output[]> {
  const outputs: Output[] = [];
  for (const [index, { name, jsonPath, jqFilter, default: fallback = '' }] of step.outputs.entries()) {
    if (!jsonPath && !jqFilter) {
      const reason = `output '${name}': jqFilter or jsonPath must be specified for Resource templates`;
      review.refuse(['outputs', index], new BelayError('InvalidExpression', reason));
    }
    const byPath = await review.parse(['outputs', index, 'jsonPath'], jsonPath, parseJsonPath);
    const byFilter = await review.parse(['outputs', index, 'jqFilter'], jqFilter, (text) =>
      parseJq(text, review.lane),
    );
    const extractor = byPath ?? byFilter;
    if (extractor !== undefined) outputs.push({ name, extractor, fallback });
  }
  return outputs;
}
