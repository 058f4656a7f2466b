import { listAt, objectAt, textAt, type JsonObject } from '@belay/core';
import { inputsWithAnswerer } from '../status/answer.ts';
import { timestamp } from '../status/timestamp.ts';
import type { NodeStatus, OutputValue } from '../status/types.ts';
import { nodeSelector } from './node-selector.ts';
import { byId, nodesIn, usageError, withFields } from './stored.ts';

export interface NodeChange {
  readonly phase?: 'Succeeded' | 'Failed' | 'Error' | undefined;
  readonly message?: string | undefined;
  /** Whether the message goes after the one that the node has. */
  readonly keepsMessage?: boolean;
  readonly outputs?: Readonly<Record<string, string>> | undefined;
  /** Who asks for the change. A node that it ends records the name. */
  readonly user?: string | undefined;
}

export function suspended(workflow: JsonObject): JsonObject {
  if (textAt(workflow, 'status', 'finishedAt')) throw usageError('cannot suspend completed workflows');
  return withFields(workflow, { spec: { suspend: true } });
}

/** Lifts `spec.suspend`, and leaves Suspend nodes waiting. */
export function unsuspended(workflow: JsonObject): JsonObject {
  return withFields(workflow, { spec: { suspend: undefined } });
}

/** Lifts `spec.suspend`, and ends every Suspend node that is waiting. */
export function resumed(
  workflow: JsonObject,
  message: string | undefined,
  now: number,
  user?: string,
): JsonObject {
  const lifted = unsuspended(workflow);
  const change = { phase: 'Succeeded', message, user, keepsMessage: true } as const;
  return nodesIn(workflow).some(isWaiting) ? withSuspendNodesSet(lifted, '', change, now) : lifted;
}

/** Changes the waiting Suspend nodes that match. */
export function withSuspendNodesSet(
  workflow: JsonObject,
  selector: string,
  change: NodeChange,
  now: number,
): JsonObject {
  const chosen = nodesIn(workflow).filter(isWaiting).filter(nodeSelector(selector));
  if (chosen.length === 0)
    throw usageError(
      `no suspend nodes matching nodeFieldSelector: ${selector}`,
      'Only a step that is waiting can be set.',
    );
  const changed = chosen.map((node) => withChange(node, change, now));
  const exported = new Map(
    listAt(workflow, 'status', 'outputs', 'parameters').map((output) => [textAt(output, 'name'), output]),
  );
  for (const { globalName: name, value } of changed.flatMap(({ outputs }) => outputs?.parameters ?? []))
    if (name && value !== undefined) exported.set(name, { name, value });
  const outputs =
    exported.size > 0
      ? { ...objectAt(workflow, 'status', 'outputs'), parameters: [...exported.values()] }
      : undefined;
  return withFields(workflow, {
    status: { nodes: { ...objectAt(workflow, 'status', 'nodes'), ...byId(changed) }, outputs },
  });
}

function isWaiting({ type, phase }: NodeStatus): boolean {
  return type === 'Suspend' && phase === 'Running';
}

function withChange(node: NodeStatus, change: NodeChange, now: number): NodeStatus {
  const { phase, message, keepsMessage, user, outputs = {} } = change;
  const given = new Map(Object.entries(outputs));
  if (given.size > 0 && !node.outputs?.parameters?.length)
    throw usageError(
      'cannot set output parameters because node is not expecting any raw parameters',
      `Give the template of ${node.displayName} an output with valueFrom.supplied.`,
    );
  const parameters = node.outputs?.parameters?.map((output): OutputValue => {
    const { name, valueFrom } = output;
    if (valueFrom?.supplied === undefined) {
      if (!given.has(name)) return output;
      throw usageError(
        `cannot set output parameter '${name}' because it does not use valueFrom.raw or it was already set`,
        'An output with valueFrom.supplied can be set once.',
      );
    }
    const value = given.get(name) ?? (phase === 'Succeeded' ? valueFrom.default : undefined);
    given.delete(name);
    if (value !== undefined) return { ...output, value, valueFrom: undefined };
    if (phase !== 'Succeeded') return output;
    throw usageError(
      `raw output parameter '${name}' has not been set and does not have a default value`,
      'Set it first.',
    );
  });
  for (const name of given.keys())
    throw usageError(`node is not expecting output parameter '${name}'`, 'Check its spelling.');
  return {
    ...node,
    ...(parameters && { outputs: { ...node.outputs, parameters } }),
    ...(message && { message: keepsMessage && node.message ? `${node.message}; ${message}` : message }),
    ...(phase && { phase, finishedAt: timestamp(now) }),
    ...(phase && user && { inputs: inputsWithAnswerer(node, user) }),
  };
}
