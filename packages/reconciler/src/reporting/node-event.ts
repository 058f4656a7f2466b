import { argo, type NodeStatus } from '@belay/workflow';
import type { EventFields } from './event-recorder.ts';

/** Argo's Event for a node's phase. `conceal` sees whatever may quote an output: a message, and a loop's item. */
export function nodeEvent(node: NodeStatus, conceal: (text: string) => string): EventFields {
  const { id, type, phase, message, startedAt = '' } = node;
  const name = (node.name.includes(':') ? conceal(node.name) : node.name).slice(0, 500);
  return {
    type: phase === 'Running' || phase === 'Succeeded' ? 'Normal' : 'Warning',
    reason: `WorkflowNode${phase}`,
    message: `${phase} node ${name}${message ? `: ${conceal(message).slice(0, 1000)}` : ''}`,
    annotations: {
      [`${argo}/node-type`]: type,
      [`${argo}/node-name`]: name,
      [`${argo}/node-id`]: id,
      [`${argo}/node-start-time`]: `${Date.parse(startedAt) || 0}000000`,
    },
  };
}
