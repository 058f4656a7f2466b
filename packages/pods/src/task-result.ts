import { listAt, parseJson, stringifyJson, textAt, type Json, type JsonObject } from '@belay/core';
import type { KubeClient, Target } from '@belay/kube';
import { argoVersion, type StepResult } from '@belay/workflow';

/** What an executor says of its step: that it is waiting, or how it ended. */
export type News =
  | StepResult
  | { readonly phase: 'Pending' | 'Running'; readonly message?: string | undefined };

/** The kubelet keeps 4 KiB, and less in a pod of many containers. */
const terminationRoom = 3000;

export async function taskResultOf(
  client: KubeClient,
  namespace: string | undefined,
  node: string,
): Promise<Target> {
  const resource = await client.discovery.resolveKind(argoVersion, 'WorkflowTaskResult');
  return { resource, namespace, name: node };
}

/** The fields of a WorkflowTaskResult, as a merge patch that clears those of an earlier report. */
export function fieldsOf(news: News): JsonObject {
  const outputs = 'outputs' in news ? Object.entries(news.outputs ?? {}) : [];
  const result = 'result' in news ? news.result : undefined;
  const parameters = outputs.length > 0 ? outputs.map(([name, value]) => ({ name, value })) : undefined;
  return {
    phase: news.phase,
    message: news.message ?? null,
    outputs: (parameters ?? result) === undefined ? null : { parameters, result },
  };
}

export function newsIn(fields: Json | undefined): News | undefined {
  const phase = (['Pending', 'Running', 'Succeeded', 'Failed', 'Error'] as const).find(
    (word) => word === textAt(fields, 'phase'),
  );
  const outputs = listAt(fields, 'outputs', 'parameters').map(
    (output) => [textAt(output, 'name') ?? '', textAt(output, 'value') ?? ''] as const,
  );
  return (
    phase && {
      phase,
      message: textAt(fields, 'message'),
      outputs: Object.fromEntries(outputs),
      result: textAt(fields, 'outputs', 'result'),
    }
  );
}

export function isFinal(news: News | undefined): news is StepResult {
  return news !== undefined && news.phase !== 'Pending' && news.phase !== 'Running';
}

/** For the termination message, which serves when the step's account may not write a WorkflowTaskResult. */
export function lastWords(result: News): string {
  const whole = stringifyJson(fieldsOf(result));
  if (Buffer.byteLength(whole) <= terminationRoom) return whole;
  const remedy = "Let the step's service account create and patch workflowtaskresults.";
  const short: News =
    result.phase === 'Succeeded'
      ? { phase: 'Error', message: `the step succeeded, but its outputs could not be reported. ${remedy}` }
      : { phase: result.phase, message: result.message?.slice(0, terminationRoom / 6) };
  return stringifyJson(fieldsOf(short));
}

export function newsInLastWords(words: string): News | undefined {
  try {
    return newsIn(parseJson(words));
  } catch {
    return undefined;
  }
}
