// Which finished Workflows are still to be archived.
import { formatSelector, matchesSelector, type Labels } from '@belay/core';
import { archivingLabel } from '@belay/workflow';
import type { Persistence } from './settings.ts';

export function isArchivable(settings: Persistence | undefined, labels: Labels): boolean {
  return settings?.archive === true && matchesSelector(settings.archiveLabelSelector ?? [], labels);
}

/** While this holds for a finished Workflow, the controller does not delete it. */
export function awaitsArchive(settings: Persistence | undefined, labels: Labels = {}): boolean {
  // The setting may have been lost in a move from Argo. Only `archive: false` says that the history is not wanted.
  if (settings === undefined) return labels[archivingLabel] === 'Pending';
  return labels[archivingLabel] !== 'Archived' && isArchivable(settings, labels);
}

/** Selects the Workflows to write to the archive. Undefined if nothing is archived. */
export function awaitsArchiveSelector(settings: Persistence | undefined): string | undefined {
  const notYet = { key: archivingLabel, operator: 'NotIn', values: ['Archived'] } as const;
  return settings?.archive ? formatSelector([notYet, ...(settings.archiveLabelSelector ?? [])]) : undefined;
}
