import type { VNode } from 'preact';
import type { Workflow } from '../api/schemas.ts';
import { Badge } from '../components/badge.tsx';

/** Whether this copy came from the archive, since the cluster no longer has the workflow. */
export function isArchived({ metadata }: Pick<Workflow, 'metadata'>): boolean {
  return metadata.labels?.['workflows.argoproj.io/workflow-archiving-status'] === 'Persisted';
}

export function ArchivedBadge({ workflow }: { workflow: Workflow }): VNode | undefined {
  return isArchived(workflow) ? <Badge state="Only in the archive" tone="idle" /> : undefined;
}
