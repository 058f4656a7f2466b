import { formatDuration } from '@belay/core';
import { describeRelease } from '@belay/helm-recovery';
import { idOf, type ComponentOutcome, type ComponentPreview } from '@belay/upgrade-plan';
import { diffOf, errorRecord, notesOf, withoutDiffs } from '../helm/reports.ts';
import { table } from '../table.ts';

type ComponentResult = ComponentOutcome | ComponentPreview;

export function describeOutcomes(outcomes: readonly ComponentOutcome[], took: number): string[] {
  const rows = outcomes.map((outcome) => [
    outcome.name,
    outcome.namespace,
    outcome.action,
    ...('revision' in outcome ? [String(outcome.revision), String(outcome.attempts)] : ['-', '-']),
    'milliseconds' in outcome && outcome.milliseconds !== undefined
      ? formatDuration(outcome.milliseconds)
      : '-',
  ]);
  const done = outcomes.filter((outcome) => 'revision' in outcome).length;
  return [
    ...outcomes.flatMap(notesOf),
    ...table([['COMPONENT', 'NAMESPACE', 'ACTION', 'REVISION', 'ATTEMPTS', 'TIME'], ...rows]),
    ...causesOf(outcomes),
    `${done} of ${outcomes.length} done after ${formatDuration(took)}.`,
  ];
}

export function describePreviews(previews: readonly ComponentPreview[]): string[] {
  const rows = previews.map((preview) => [
    preview.name,
    preview.namespace,
    ...('changes' in preview ? [preview.action, String(preview.changes.length)] : ['fail', '-']),
  ]);
  return [
    ...diffsOf(previews),
    ...previews.flatMap(notesOf),
    ...table([['COMPONENT', 'NAMESPACE', 'WOULD', 'OBJECTS THAT DIFFER'], ...rows]),
    ...causesOf(previews),
    'This was a dry run; nothing was changed.',
  ];
}

/** `prefix` names the cluster, where there are several. */
export function diffsOf(entries: readonly ComponentResult[], prefix = ''): string[] {
  return entries.flatMap((entry) =>
    'changes' in entry && entry.changes.length > 0
      ? [`# ${prefix}${entry.namespace}/${entry.name}`, ...diffOf(entry.changes), '']
      : [],
  );
}

export function causesOf(entries: readonly ComponentResult[]): string[] {
  return entries.flatMap((entry) => {
    if (!('error' in entry)) return [];
    // An error about the release itself need not name it twice.
    return `${idOf(entry, entries)}: ${entry.error.message.replace(`${describeRelease(entry)}: `, '')}`;
  });
}

/** One component in the JSON document. */
export function recordOf(entry: ComponentResult): object {
  if ('changes' in entry) return { ...entry, changes: withoutDiffs(entry.changes) };
  return 'error' in entry ? { ...entry, error: errorRecord(entry.error) } : entry;
}
