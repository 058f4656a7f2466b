// A node's cluster is stored among its inputs, because Argo's CLI and CRDs erase any field that they do not know.
// No template can declare an input of this name.
import { clusterAnnotation } from '../spec/cluster.ts';
import type { NodeStatus, ParameterValue } from './types.ts';

/** The other cluster that a step acts in, or that a Steps or DAG node hands down. */
export function clusterOf({ inputs }: Pick<NodeStatus, 'inputs'>): string | undefined {
  return inputs?.parameters?.find(isCluster)?.value;
}

export function inputsWithCluster(
  inputs: NodeStatus['inputs'],
  cluster: string | undefined,
): NodeStatus['inputs'] {
  if (cluster === undefined) return inputs;
  return {
    ...inputs,
    parameters: [...(inputs?.parameters ?? []), { name: clusterAnnotation, value: cluster }],
  };
}

export function isCluster({ name }: ParameterValue): boolean {
  return name === clusterAnnotation;
}

/** A step's message, with its cluster named if that is not the workflow's own. */
export function inCluster<Message extends string | undefined>(
  cluster: string | undefined,
  message: Message,
): Message | string {
  return cluster === undefined || !message ? message : `in cluster ${cluster}: ${message}`;
}
