import { messageOf, objectAt, statusOf, stringifyJson, textAt, type JsonObject } from '@belay/core';
import { hasStatus, type CallOptions } from '@belay/kube';
import { workflowWith, type WorkflowCluster } from '../../harness/workflow-cluster.ts';

/** A workflow that does not change for this long is stuck. */
const patience = 600_000;

/** One workflow of the soak, and how to tell that it ended right. */
export interface Job {
  readonly spec: JsonObject;
  /** What a user does once, when the status first holds this text. */
  readonly when?: readonly [text: string, act: (calls: CallOptions) => Promise<unknown>];
  /** Describes the effects that are missing after a success, if any are. */
  readonly missing?: (calls: CallOptions) => Promise<string | undefined> | string | undefined;
  /** The other endings that a fault may rightly cause, by their messages. A deleted workflow's is `deleted`. */
  readonly mayEnd?: RegExp;
}

export type JobResult = { readonly ending: string; readonly problem: string | undefined };

export async function runJob(
  { client, workflows }: WorkflowCluster,
  name: string,
  { spec, when, missing, mayEnd }: Job,
): Promise<JobResult> {
  const stuck = new AbortController();
  const timer = setTimeout(() => stuck.abort(), patience).unref();
  const calls = { signal: stuck.signal, retryForever: true };
  const target = { ...workflows, name };
  const failure = (ending: string, message: string): JobResult => ({
    ending,
    problem: mayEnd?.test(message) ? undefined : `it ended ${ending}: ${message}`,
  });
  try {
    const body = workflowWith(name, { ...spec, ttlStrategy: { secondsAfterCompletion: 120 } });
    const from = await client.create(workflows, body, calls).catch((error: unknown) => {
      if (hasStatus(error, 409)) return client.get(target, calls);
      throw error;
    });
    let [pending, version] = [when, from.metadata.resourceVersion];
    for await (const workflow of client.follow(target, { ...calls, from })) {
      if (workflow === undefined) return failure('deleted', 'deleted');
      if (version !== workflow.metadata.resourceVersion) timer.refresh();
      version = workflow.metadata.resourceVersion;
      const { phase = '', message = '' } = statusOf(workflow);
      if (phase === 'Succeeded') return { ending: phase, problem: await missing?.(calls) };
      if (phase === 'Failed' || phase === 'Error')
        return failure(phase, [message, ...messagesOf(workflow)].join('; '));
      if (pending === undefined || !stringifyJson(workflow.status ?? {}).includes(pending[0])) continue;
      await pending[1](calls);
      pending = undefined;
    }
    throw new Error('the watch ended');
  } catch (error) {
    return { ending: 'unknown', problem: calls.signal.aborted ? 'it is stuck' : messageOf(error) };
  }
}

function messagesOf(workflow: JsonObject): string[] {
  const nodes = Object.values(objectAt(workflow, 'status', 'nodes') ?? {});
  return nodes.flatMap((node) => textAt(node, 'message') ?? []).slice(0, 5);
}
