import {
  clusterOfStep,
  inCluster,
  resultOfError,
  type BuiltInStep,
  type StepContext,
  type StepOf,
  type StepResult,
} from '@belay/workflow';
import type { ExecutorContext, StepEnvironment, StepExecutor } from './executor.ts';
import { resourceExecutor, undoExecutor } from './resource/step.ts';

type Kind = BuiltInStep['kind'];

const idempotentMethods = new Set(['GET', 'HEAD', 'OPTIONS', 'TRACE', 'PUT', 'DELETE']);

/** The executor for each kind of built-in step. Helm's code and the HTTP client load only when a step needs them. */
const executors: { readonly [K in Kind]: StepExecutor<StepOf<K>> } = {
  resource: resourceExecutor,
  undo: undoExecutor,
  helm: {
    reachesOtherHosts: () => true,
    isRepeatable: () => true,
    run: async (step, context) => (await import('./helm/step.ts')).runHelmStep(step, context),
  },
  http: {
    reachesOtherHosts: () => true,
    isRepeatable: ({ method }) => idempotentMethods.has((method || 'GET').toUpperCase()),
    run: async (step, context) => (await import('./http/step.ts')).runHttpStep(step, context),
  },
  data: {
    reachesOtherHosts: () => true,
    isRepeatable: () => true,
    run: async (step, context) => (await import('./data/step.ts')).runDataStep(step, context),
  },
};

function executorOf<K extends Kind>(kind: K): StepExecutor<StepOf<K>> {
  return executors[kind];
}

export function reachesOtherHosts(step: BuiltInStep): boolean {
  return clusterOfStep(step) !== undefined || executorOf(step.kind).reachesOtherHosts(step);
}

export function isRepeatable(step: BuiltInStep): boolean {
  return executorOf(step.kind).isRepeatable(step);
}

export interface StepTask extends Pick<ExecutorContext, 'idempotencyKey' | 'acted'> {
  readonly node: string;
  readonly step: BuiltInStep;
}

/** Carries out a step in this process, with the rights of the environment's client. */
export function executeStep(
  { node, step, idempotencyKey, acted }: StepTask,
  { signal, onProgress, onRunning }: Pick<StepContext, 'signal' | 'onProgress' | 'onRunning'>,
  environment: StepEnvironment,
): Promise<StepResult> {
  const onWarning = (warning: string): void =>
    environment.onWarning(node, inCluster(clusterOfStep(step), warning));
  const context = { ...environment, idempotencyKey, acted, signal, onProgress, onRunning, onWarning };
  return executorOf(step.kind).run(step, context).catch(resultOfError);
}
