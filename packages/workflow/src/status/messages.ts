// Argo's status has no field for a node's reason, so these reasons are stored as Argo's fixed phrases.
import type { NodeStatus } from './types.ts';

export function childFailed(child: NodeStatus): string {
  return `child '${child.id}' failed`;
}

/** Whether the node failed only because a node inside it did. */
export function failedByChild({ type, message = '' }: NodeStatus): boolean {
  return type === 'StepGroup' || type === 'TaskGroup' || message.startsWith("child '");
}

export const noItems = { phase: 'Skipped', message: 'Skipped, empty params' } as const;

export function hadNoItems({ message }: NodeStatus): boolean {
  return message === noItems.message;
}
