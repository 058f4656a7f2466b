import { messageOf, statusOf, type JsonObject } from '@belay/core';
import { hasStatus } from '@belay/kube';
import type { WorkflowCluster } from '../../harness/workflow-cluster.ts';

const timeout = 180_000;

function workflowOf(name: string): JsonObject {
  const step = (template: string, metadata: JsonObject, successCondition?: string): JsonObject => {
    const manifest = JSON.stringify({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { ...metadata, labels: { job: name } },
    });
    return { name: template, resource: { action: 'create', manifest, successCondition } };
  };
  const steps = ['note', 'gate', 'note'].map((template, index) => [{ name: `s${index}`, template }]);
  const templates = [
    { name: 'main', steps },
    step('note', { generateName: 'note-' }),
    step('gate', { name }, 'data.state == open'),
  ];
  const spec = { entrypoint: 'main', templates, ttlStrategy: { secondsAfterCompletion: 120 } };
  return { apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', metadata: { name }, spec };
}

/** Submits a workflow, meets the condition that it waits for, and describes what is wrong with its result, if anything. */
export async function runWorkflow(
  { client, workflows, configMaps }: WorkflowCluster,
  name: string,
): Promise<string | undefined> {
  const calls = { signal: AbortSignal.timeout(timeout), retryForever: true };
  try {
    const from = await client.create(workflows, workflowOf(name), calls).catch((error: unknown) => {
      if (hasStatus(error, 409)) return client.get({ ...workflows, name }, calls);
      throw error;
    });
    let isOpen = false;
    for await (const workflow of client.follow({ ...workflows, name }, { ...calls, from })) {
      const { phase, message } = statusOf(workflow);
      if (phase === 'Succeeded') break;
      if (workflow === undefined || phase === 'Failed' || phase === 'Error')
        return `it ended ${phase}: ${message}`;
      if (isOpen || !JSON.stringify(workflow.status ?? {}).includes('waiting for data.state')) continue;
      await client.patch({ ...configMaps, name }, 'merge', { data: { state: 'open' } }, calls);
      isOpen = true;
    }
    const { items } = await client.list(configMaps, {
      ...calls,
      labelSelector: `job=${name}`,
      metadataOnly: true,
    });
    for (const { metadata } of items)
      await client.delete({ ...configMaps, name: metadata.name ?? '' }, {}, calls);
    return items.length === 3 ? undefined : `it made ${items.length} objects, not 3`;
  } catch (error) {
    return calls.signal.aborted ? 'it is stuck' : messageOf(error);
  }
}
