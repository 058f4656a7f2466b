import { formatDuration } from '@belay/core';
import { describeRelease } from '@belay/helm-recovery';
import { idOf, type ComponentOutcome, type ComponentPreview } from '@belay/upgrade-plan';
import { diffOf, notesOf, withoutDiffs } from '../helm/reports.ts';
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
  const diffs = previews.flatMap((preview) =>
    'changes' in preview && preview.changes.length > 0
      ? [`# ${preview.namespace}/${preview.name}`, ...diffOf(preview.changes), '']
      : [],
  );
  const rows = previews.map((preview) => [
    preview.name,
    preview.namespace,
    ...('changes' in preview ? [preview.action, String(preview.changes.length)] : ['fail', '-']),
  ]);
  return [
    ...diffs,
    ...previews.flatMap(notesOf),
    ...table([['COMPONENT', 'NAMESPACE', 'WOULD', 'OBJECTS THAT DIFFER'], ...rows]),
    ...causesOf(previews),
    'This was a dry run; nothing was changed.',
  ];
}

function causesOf(entries: readonly ComponentResult[]): string[] {
  return entries.flatMap((entry) => {
    if (!('error' in entry)) return [];
    // An error about the release itself need not name it twice.
    return `${idOf(entry, entries)}: ${entry.error.message.replace(`${describeRelease(entry)}: `, '')}`;
  });
}

/** One component in the JSON document. */
export function recordOf(entry: ComponentResult): object {
  if ('changes' in entry) return { ...entry, changes: withoutDiffs(entry.changes) };
  if (!('error' in entry)) return entry;
  const { code, message, object, remedy } = entry.error;
  return { ...entry, error: { code, message, object, remedy } };
}
