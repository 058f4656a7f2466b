// Which finished Workflows are still to be archived.
import { archivingLabel } from '@belay/workflow';
import { formatSelector, matchesSelector, type Labels, type Requirement } from './label-selector.ts';
import type { Persistence } from './settings.ts';

function requirementsOf({ archiveLabelSelector = [] }: Persistence): Requirement[] {
  return [{ key: archivingLabel, operator: 'NotIn', values: ['Archived'] }, ...archiveLabelSelector];
}

/** While this holds for a finished Workflow, the controller does not delete it. */
export function awaitsArchive(settings: Persistence | undefined, labels: Labels = {}): boolean {
  return settings?.archive === true && matchesSelector(requirementsOf(settings), labels);
}

/** The same rule as a label selector. Undefined if nothing is archived. */
export function awaitsArchiveSelector(settings: Persistence | undefined): string | undefined {
  return settings?.archive ? formatSelector(requirementsOf(settings)) : undefined;
}
