// How `belay-executor` reports: in a WorkflowTaskResult, or else with the same fields in its termination message or log.
import {
  parseJson,
  stringifyJson,
  wellTyped,
  type Json,
  type JsonObject,
  type KubeObject,
} from '@belay/core';
import type { CallOptions, KubeClient, Target } from '@belay/kube';
import { argoVersion, type StepResult } from '@belay/workflow';

/** A step's progress, or its result. `Running` says that its action is done and only its wait is left. */
export type TaskReport = Omit<StepResult, 'phase'> & {
  readonly phase: StepResult['phase'] | 'Pending' | 'Running';
};

/** The executor exits with this when a signal stops it before its step has ended. Its pod is then replaced. */
export const interruptedExitCode = 143;

/** The kubelet shares 12 KiB of termination messages among a pod's containers. A longer report goes in the log. */
export const maxMessageBytes = 1000;
const phases = ['Pending', 'Running', 'Succeeded', 'Failed', 'Error'] as const;
const reportFields = {
  phase: 'string',
  message: 'string',
  outputs: {
    parameters: [{ name: 'string', value: 'string' }],
    result: 'string',
    artifacts: [{ name: 'string' }],
  },
} as const;

export function isFinal(report: TaskReport | undefined): report is StepResult {
  return report !== undefined && report.phase !== 'Pending' && report.phase !== 'Running';
}

/** Where the WorkflowTaskResult of a node is. */
export async function taskResultOf(
  client: KubeClient,
  namespace: string | undefined,
  node: string,
): Promise<Target> {
  const resource = await client.discovery.resolveKind(argoVersion, 'WorkflowTaskResult');
  return { resource, namespace, name: node };
}

/** It lists, because the Role of Argo's controller may list and watch these, and may not get one. */
export async function findTaskResult(
  client: KubeClient,
  { resource, namespace, name }: Target,
  calls: CallOptions,
): Promise<KubeObject | undefined> {
  const { items } = await client.list(
    { resource, namespace },
    { ...calls, fieldSelector: `metadata.name=${name}` },
  );
  return items[0];
}

/** The fields of a WorkflowTaskResult, as a merge patch that clears those of an earlier report. */
export function taskResultFields({
  phase,
  message,
  outputs = {},
  result,
  artifacts: stored,
}: TaskReport): JsonObject {
  const values = Object.entries(outputs).map(([name, value]) => ({ name, value }));
  const parameters = values.length > 0 ? values : undefined;
  const artifacts = stored?.map((name) => ({ name }));
  const hasOutputs = (parameters ?? result ?? artifacts) !== undefined;
  return { phase, message: message ?? null, outputs: hasOutputs ? { parameters, result, artifacts } : null };
}

export function readTaskResult(fields: Json | undefined): TaskReport | undefined {
  const {
    phase: given,
    message,
    outputs: { parameters = [], result, artifacts } = {},
  } = wellTyped(reportFields, fields) ?? {};
  const phase = phases.find((known) => known === given);
  const outputs = Object.fromEntries(parameters.map(({ name = '', value = '' }) => [name, value]));
  return (
    phase && {
      phase,
      message,
      outputs,
      result,
      ...(artifacts && { artifacts: artifacts.map(({ name = '' }) => name) }),
    }
  );
}

/** The controller reads this when the step's service account may not write a WorkflowTaskResult. Undefined if it is too long. */
export function terminationMessage(report: TaskReport): string | undefined {
  const whole = stringifyJson(taskResultFields(isFinal(report) ? report : { phase: report.phase }));
  return Buffer.byteLength(whole) <= maxMessageBytes ? whole : undefined;
}

export function readTerminationMessage(message = ''): TaskReport | undefined {
  try {
    return readTaskResult(parseJson(message));
  } catch {
    return undefined;
  }
}
