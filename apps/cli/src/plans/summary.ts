import { formatDuration, type BelayError } from '@belay/core';
import { describeRelease } from '@belay/helm-recovery';
import { idOf, type Forecast, type Outcome } from '@belay/upgrade-plan';
import { diffOf, notesOf, withoutDiffs } from '../helm/reports.ts';
import { table } from '../table.ts';

type Entry = Outcome | Forecast;

export function summaryOf(outcomes: readonly Outcome[], took: number): string[] {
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

export function forecastOf(forecasts: readonly Forecast[]): string[] {
  const diffs = forecasts.flatMap((forecast) =>
    'changes' in forecast && forecast.changes.length > 0
      ? [`# ${forecast.namespace}/${forecast.name}`, ...diffOf(forecast.changes), '']
      : [],
  );
  const rows = forecasts.map((forecast) => [
    forecast.name,
    forecast.namespace,
    ...('changes' in forecast ? [forecast.action, String(forecast.changes.length)] : ['fail', '-']),
  ]);
  return [
    ...diffs,
    ...forecasts.flatMap(notesOf),
    ...table([['COMPONENT', 'NAMESPACE', 'WOULD', 'OBJECTS THAT DIFFER'], ...rows]),
    ...causesOf(forecasts),
    'This was a dry run; nothing was changed.',
  ];
}

function causesOf(entries: readonly Entry[]): string[] {
  return entries.flatMap((entry) => {
    if (!('error' in entry)) return [];
    // An error about the release itself need not name it twice.
    return `${idOf(entry, entries)}: ${entry.error.message.replace(`${describeRelease(entry)}: `, '')}`;
  });
}

/** One component in the JSON document. */
export function recordOf(entry: Entry): object {
  if ('error' in entry) return { ...entry, error: errorRecord(entry.error) };
  return 'changes' in entry ? { ...entry, changes: withoutDiffs(entry.changes) } : entry;
}

function errorRecord({ code, message, object, remedy }: BelayError): object {
  return { code, message, object, remedy };
}
