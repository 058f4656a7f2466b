import { formatDuration } from '@belay/core';
import type { WorkflowStatus } from '@belay/workflow';
import type { Terminal } from '../terminal.ts';
import type { StepTree } from './step-tree.ts';

const mostCulprits = 10;

interface Ending {
  readonly tree: StepTree;
  readonly status: WorkflowStatus;
  readonly took: number;
}

/** The last lines of a run. Those of a failed one name each step to blame, with its object and cause. */
export function summaryOf({ tree, status, took }: Ending, terminal: Terminal): string[] {
  const succeeded = status.phase === 'Succeeded';
  const verb = succeeded ? 'succeeded' : 'failed';
  const headline = terminal.paint(
    `Workflow ${tree.workflow} ${verb} after ${formatDuration(took)}`,
    succeeded ? 'green' : 'red',
  );
  if (succeeded) return [headline];

  const culprits = tree.culprits();
  const causes = culprits
    .slice(0, mostCulprits)
    .map(({ node }) => `${tree.pathOf(node.id)}: ${node.message ?? node.phase}`);
  if (culprits.length === 0 && status.message) causes.push(status.message);
  const cut =
    culprits.length > mostCulprits ? ` (the first ${mostCulprits} of ${culprits.length} failed steps)` : '';
  return [`${headline}${cut}:`, ...causes.map((cause) => `  ${terminal.paint(cause)}`)];
}
