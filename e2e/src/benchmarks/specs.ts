import type { JsonObject } from '@belay/core';
import { completedLabel, phaseLabel } from '../harness/workflow-cluster.ts';

export function configMap(name: string, state: string): JsonObject {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { state } };
}

/** Creates the ConfigMap `WORKFLOW-INDEX` in that state, and waits until it is ready. */
export function creating(state: 'ready' | 'waiting'): JsonObject {
  const manifest = JSON.stringify(configMap('{{workflow.name}}-{{inputs.parameters.index}}', state));
  return { resource: { action: 'create', successCondition: 'data.state == ready', manifest } };
}

export interface WorkflowShape {
  readonly size: number;
  readonly atOnce?: boolean;
  /** The template of every step, without its name and its input `index`. */
  readonly step?: JsonObject;
  readonly labels?: JsonObject;
}

export function workflow(
  name: string,
  { size, atOnce, step = creating('ready'), labels }: WorkflowShape,
): JsonObject {
  const calls = Array.from({ length: size }, (_, index) => ({
    name: `s${index}`,
    template: 'step',
    arguments: { parameters: [{ name: 'index', value: String(index) }] },
  }));
  const templates = [
    { name: 'main', steps: atOnce ? [calls] : calls.map((call) => [call]) },
    { name: 'step', inputs: { parameters: [{ name: 'index' }] }, ...step },
  ];
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { name, labels },
    spec: { entrypoint: 'main', templates },
  };
}

/** A Workflow as the controller leaves it after a success. */
export function finishedWorkflow(name: string): JsonObject {
  const labels = { [completedLabel]: 'true', [phaseLabel]: 'Succeeded', 'belay/clean-up-at': 'never' };
  const times = { startedAt: '2024-03-05T15:00:00Z', finishedAt: '2024-03-05T15:00:09Z' };
  return {
    ...workflow(name, { size: 3, labels }),
    status: { phase: 'Succeeded', progress: '3/3', ...times },
  };
}
