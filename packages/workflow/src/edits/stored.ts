// What Argo's clients do to a stored Workflow. Each edit takes the object with its nodes unpacked, and makes a new one.
import { BelayError, describeProblem, objectAt, type JsonObject } from '@belay/core';
import { readWholeStatus } from '../status/compression.ts';
import type { NodeStatus } from '../status/types.ts';

export function usageError(reason: string, remedy?: string): BelayError {
  return new BelayError('Usage', reason, { remedy });
}

export function nodesIn(workflow: JsonObject): NodeStatus[] {
  const { status, problems } = readWholeStatus(workflow);
  if (status !== undefined) return Object.values(status.nodes ?? {});
  const faults = problems.slice(0, 3).map((problem) => describeProblem(problem, ['status']));
  throw new BelayError('InvalidWorkflow', `its status cannot be read: ${faults.join('; ')}`);
}

export function byId(nodes: readonly NodeStatus[]): JsonObject {
  return Object.fromEntries(nodes.map((node) => [node.id, node]));
}

/** Sets fields of `metadata`, `spec` or `status`. One that is undefined is removed. */
export function withFields(
  workflow: JsonObject,
  changes: Partial<Record<'metadata' | 'spec' | 'status', JsonObject>>,
): JsonObject {
  const parts = Object.entries(changes).map(([part, fields]): [string, JsonObject] => [
    part,
    { ...objectAt(workflow, part), ...fields },
  ]);
  return { ...workflow, ...Object.fromEntries(parts) };
}

/** Splits `name=value`. */
export function pairOf(text: string, what: string): [string, string] {
  const at = text.indexOf('=');
  if (at > 0) return [text.slice(0, at), text.slice(at + 1)];
  throw usageError(`expected ${what} of the form NAME=VALUE`);
}
