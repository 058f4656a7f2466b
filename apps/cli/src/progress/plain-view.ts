import { clusterOf } from '@belay/workflow';
import type { Terminal } from '../terminal.ts';
import { isLeaf, type Step, type StepTree, type View, type ViewLook } from './step-tree.ts';

/** A line when a step ends, and one whenever what it is waiting for changes. */
export function plainView(tree: StepTree, terminal: Terminal, look: ViewLook): View {
  const prefix = look.isAlone ? '' : `${tree.workflow}/`;
  const printed = new Map<Step, string>();
  return {
    show(changed) {
      const lines = changed.flatMap((step) => {
        const line = statusLineOf(step, look);
        if (line === undefined || line === printed.get(step)) return [];
        printed.set(step, line);
        return terminal.paint(`${prefix}${tree.pathOf(step.node.id)}: ${line}`);
      });
      terminal.print(lines);
    },
    close() {},
  };
}

function statusLineOf(step: Step, { formatDuration }: ViewLook): string | undefined {
  const { node, startedAt, finishedAt } = step;
  if (finishedAt === undefined) return node.type === 'Suspend' ? 'suspended' : node.message;
  if (!isLeaf(step)) return undefined;
  const ran = node.phase !== 'Omitted' && node.phase !== 'Skipped';
  const outcome = ran ? `${node.phase} after ${formatDuration(finishedAt - startedAt)}` : node.phase;
  // A step's message names its cluster already.
  if (node.message) return `${outcome}: ${node.message}`;
  const cluster = clusterOf(node);
  return cluster === undefined ? outcome : `${outcome} in cluster ${cluster}`;
}
