import type { WorkflowStatus } from '@belay/workflow';
import type { Terminal } from '../terminal.ts';
import type { StepTree } from './step-tree.ts';

const mostFailuresShown = 10;

interface FinishedRun {
  readonly tree: StepTree;
  readonly status: WorkflowStatus;
  /** Such as `41.3s`. */
  readonly took: string;
}

/** The last lines of a run. Those of a failed one name each step that failed, with its object and cause. */
export function summaryOf({ tree, status, took }: FinishedRun, terminal: Terminal): string[] {
  const succeeded = status.phase === 'Succeeded';
  const verb = succeeded ? 'succeeded' : 'failed';
  const headline = terminal.paint(
    `Workflow ${tree.workflow} ${verb} after ${took}`,
    succeeded ? 'green' : 'red',
  );
  if (succeeded) return [headline];

  const rootFailures = tree.rootFailures();
  const causes = rootFailures
    .slice(0, mostFailuresShown)
    .map(({ node }) => `${tree.pathOf(node.id)}: ${node.message ?? node.phase}`);
  if (rootFailures.length === 0 && status.message) causes.push(status.message);
  const cut =
    rootFailures.length > mostFailuresShown
      ? ` (the first ${mostFailuresShown} of ${rootFailures.length} failed steps)`
      : '';
  return [`${headline}${cut}:`, ...causes.map((cause) => `  ${terminal.paint(cause)}`)];
}
