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

const sentOnce = 'its action is sent at most once';

/** The message of a Pending step from just before it sends an action that is not safe to repeat. */
export function actionRecorded(progress: string | undefined): string {
  return progress ? `${sentOnce}: ${progress}` : sentOnce;
}

export function isActionRecorded({ phase, message = '' }: NodeStatus): boolean {
  return phase === 'Pending' && message.startsWith(sentOnce);
}

const stopping = 'waiting for its pod to stop on the node ';

export function stoppingOn(node: NodeStatus, host: string): string {
  return [beforeStopping(node), stopping + host].filter(Boolean).join('; ');
}

function beforeStopping({ message }: NodeStatus): string | undefined {
  return message?.split(stopping)[0]?.replace(/; $/, '');
}

/** A step's message without what `actionRecorded` and `stoppingOn` add. */
export function progressOf(node: NodeStatus): string | undefined {
  return beforeStopping(node)?.slice(isActionRecorded(node) ? sentOnce.length + 2 : 0) || undefined;
}
