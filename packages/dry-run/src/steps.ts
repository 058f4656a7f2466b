// What each kind of step would do.
import { hasUnknownText, stringifyJson, unknownValue } from '@belay/core';
import { withoutCredentials } from '@belay/helm-recovery';
import { isDenial } from '@belay/resource-step/dry-run';
import { resultOfError, type Start, type Step, type StepOf, type StepResult } from '@belay/workflow';
import { predictHelmStep } from './helm.ts';
import { predictPod } from './pod.ts';
import type { Prediction, PredictionContext } from './prediction.ts';
import { predictResourceStep } from './resource.ts';

interface Predictor<S> {
  predict(step: S, context: PredictionContext): Promise<Prediction>;
  /** The names of the outputs that it reads when it runs. */
  outputs(step: S): readonly string[];
  /** Whether it may do anything to any cluster. */
  readonly isOpaque: boolean;
}

const only = (note: string): Promise<Prediction> => Promise.resolve({ result: { phase: 'Succeeded' }, note });
const none = (): string[] => [];

const predictors: { readonly [K in Step['kind']]: Predictor<StepOf<K>> } = {
  resource: {
    predict: predictResourceStep,
    outputs: ({ outputs }) => outputs.map(({ name }) => name),
    isOpaque: false,
  },
  helm: { predict: predictHelmStep, outputs: () => ['revision', 'status'], isOpaque: false },
  container: { predict: predictPod, outputs: ({ files }) => files.map(({ name }) => name), isOpaque: true },
  http: {
    predict: ({ method, url }) => only(`would send ${(method || 'GET').toUpperCase()} to ${originOf(url)}`),
    outputs: none,
    isOpaque: true,
  },
  data: { predict: () => only("would list an artifact's folder"), outputs: none, isOpaque: false },
  undo: { predict: () => only('would delete what its step had created'), outputs: none, isOpaque: true },
};

function predictorOf<K extends Step['kind']>(kind: K): Predictor<StepOf<K>> {
  return predictors[kind];
}

export function isOpaque({ kind }: Step): boolean {
  return predictorOf(kind).isOpaque;
}

/** A path may be a secret, as a chat's webhook is. */
function originOf(url: string): string {
  return withoutCredentials(url).replace(/(?<=\/\/[^/]*)\/.*/s, '');
}

/** A failure that a real run may not have is only noted, so that the walk goes on. */
export async function predictStep(context: PredictionContext, mayNotRun: boolean): Promise<Prediction> {
  const { start } = context;
  const predicted = await predictorOf(start.step.kind)
    .predict(start.step, context)
    .catch((error: unknown): Prediction => ({ result: resultOfError(error) }));
  const { phase, message = '', reason } = predicted.result;
  if (phase === 'Succeeded') return { ...predicted, result: withUnknowns(start, predicted.result) };

  const isFatal = reason === 'Internal' || reason === 'Unreachable' || reason === 'Interrupted';
  const doubt = doubtAbout(predicted, context) ?? (mayNotRun ? 'it would fail if it ran' : undefined);
  if (doubt === undefined || isFatal) return predicted;
  context.cluster.client.planned.mayHaveChanged = true;
  return {
    ...predicted,
    result: withUnknowns(start, { phase: 'Succeeded' }),
    isUncertain: true,
    note: `${doubt}: ${message}`,
  };
}

/** Why the real run may not fail as the prediction does. */
function doubtAbout(
  { result: { message = '' }, isMissing, isUncertain }: Prediction,
  { start, log, cluster }: PredictionContext,
): string | undefined {
  if (isMissing) return 'not checked, since an earlier step may create what it lacks';
  if (isDenial(message) && !hasUnknownText(message))
    return cluster.client.planned.mayGrantRights
      ? 'not checked, since an earlier step may grant the right'
      : undefined;
  const hasUnknowns = !log.isSureToFail && hasUnknownText(stringifyJson(start.step));
  return isUncertain || hasUnknowns ? 'not checked, since it needs what is not known yet' : undefined;
}

/** With a placeholder for each output that the result lacks. */
export function withUnknowns({ step, idempotencyKey }: Start, result: StepResult): StepResult {
  const unknown = (name: string): string => unknownValue(`${idempotencyKey} ${name}`);
  const outputs = Object.fromEntries(
    predictorOf(step.kind)
      .outputs(step)
      .map((name) => [name, result.outputs?.[name] ?? unknown(name)]),
  );
  const hasResult = step.kind !== 'resource' && step.kind !== 'helm';
  return {
    ...result,
    outputs,
    ...(hasResult && { result: unknown('the result'), exitCode: unknown('the exit code') }),
  };
}
