// A resource step's wait, on the states that a stub gives.
import { judge, parseCondition, parseJq, parseJsonPath } from '@belay/conditions';
import {
  BelayError,
  isJsonObject,
  metadataOf,
  overlay,
  textAt,
  type FieldPath,
  type JsonObject,
} from '@belay/core';
import { resultOfError, type StepResult } from '../engine/protocol/step-contract.ts';
import type { ResourceStep } from '../templates/resource/step.ts';
import { TestAborted } from './failure.ts';
import { durationOf } from './read-suite.ts';
import { manifestsOf } from './rendered.ts';
import type { ObjectState } from './schema.ts';

/** What a step reports, in milliseconds since it began. One that has no `end` runs until it is cancelled. */
export interface Timeline {
  readonly progress?: readonly { readonly after: number; readonly message: string }[];
  /** For a daemon. */
  readonly readyAfter?: number;
  readonly end?: { readonly after: number; readonly result: StepResult };
}

/** Judges each state in turn, and reads the outputs from the one that ends the wait. */
export async function awaitStates(
  step: ResourceStep,
  states: readonly ObjectState[],
  { at, namespace }: { readonly at: FieldPath; readonly namespace: string },
): Promise<Timeline> {
  const written = writtenObjects(step, namespace);
  const progress: { after: number; message: string }[] = [];
  let [after, objects]: [number, JsonObject[]] = [0, []];
  let generation: number | bigint | undefined;
  for (const [index, { object, ...state }] of states.entries()) {
    after += durationOf(state.after);
    if (object) objects = written.map((base) => overlay(base, object));
    if (index === 0 && step.action !== 'get' && step.successCondition)
      generation = metadataOf(objects[0]).generation;
    const ending = await (object ? judgeAll(step, objects, generation) : deleted(written)).catch(failed);
    if (typeof ending === 'string') {
      progress.push({ after, message: ending });
      continue;
    }
    if (index < states.length - 1) {
      const message = `the step never saw this state: it had ${ending.phase} at the one before${ending.message ? ` (${ending.message})` : ''}`;
      throw new TestAborted({ path: [...at, index + 1], message });
    }
    return { progress, end: { after, result: await withOutputs(step, objects, ending) } };
  }
  return { progress };
}

/** The objects of the manifest, with what an API server would name them. Without a manifest, a state stands alone. */
function writtenObjects(step: ResourceStep, namespace: string): JsonObject[] {
  const objects = manifestsOf(step)
    .filter(isJsonObject)
    .map((object) => {
      const { generateName } = metadataOf(object);
      return overlay({ metadata: { name: generateName && `${generateName}test`, namespace } }, object);
    });
  return objects.length > 0 ? objects : [{}];
}

/** A text says what the step is still waiting for. */
async function judgeAll(
  { successCondition, failureCondition }: ResourceStep,
  objects: readonly JsonObject[],
  generation: number | bigint | undefined,
): Promise<StepResult | string> {
  const success = successCondition ? await parseCondition(successCondition, 'success') : undefined;
  const failure = failureCondition ? await parseCondition(failureCondition, 'failure') : undefined;
  const awaited: string[] = [];
  for (const object of objects) {
    const { state, reason } = await judge(object, { success, failure, generation });
    if (state === 'failed') throw new BelayError('ConditionFailed', reason, { object: nameOf(object) });
    if (state === 'pending') awaited.push(`${nameOf(object)}: waiting for ${reason}`);
  }
  return awaited.length > 0 ? awaited.join('; ') : { phase: 'Succeeded' };
}

async function deleted([object = {}]: readonly JsonObject[]): Promise<never> {
  const reason = 'The resource has been deleted while its status was still being checked';
  throw new BelayError('ObjectDeleted', reason, { object: nameOf(object) });
}

function failed(thrown: unknown): StepResult {
  return resultOfError(thrown, 'Failed');
}

async function withOutputs(
  step: ResourceStep,
  objects: JsonObject[],
  ending: StepResult,
): Promise<StepResult> {
  const [first, second] = objects;
  if (first === undefined) return ending;
  const snapshot = second ? { apiVersion: 'v1', kind: 'List', items: objects } : first;
  const outputs: [string, string][] = [];
  let result = ending;
  for (const { name, jsonPath, jqFilter = '' } of step.outputs) {
    try {
      const extractor = jsonPath ? parseJsonPath(jsonPath) : await parseJq(jqFilter);
      outputs.push([name, await extractor.extract(snapshot)]);
    } catch (thrown) {
      if (result.phase === 'Succeeded') result = failed(BelayError.from(thrown).about(`output '${name}'`));
    }
  }
  return { ...result, outputs: Object.fromEntries(outputs) };
}

function nameOf(object: JsonObject): string {
  return [textAt(object, 'kind') ?? 'the object', metadataOf(object).name].filter(Boolean).join(' ');
}
