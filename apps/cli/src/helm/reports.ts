import type { BelayError } from '@belay/core';
import type { Change, ReleaseId, ReleaseReport } from '@belay/helm-recovery';

/** Each thing that is wrong with a release, with its remedy below it. */
export function problemLines(report: ReleaseReport): string[] {
  const { namespace, name, reason, remedy, findings } = report;
  const all = remedy === undefined ? findings : [{ reason, remedy }, ...findings];
  return all.flatMap((problem) => [`${namespace}/${name}: ${problem.reason}.`, `  ${problem.remedy}`]);
}

export function diffOf(changes: readonly Change[]): string[] {
  return changes.flatMap(({ object, action, hook, diff }) => {
    const remark =
      action === 'ignore'
        ? " (in the chart's crds/, which Helm does not upgrade)"
        : hook
          ? ` (hook: ${hook})`
          : '';
    return [`=== ${action} ${object}${remark}`, ...diff];
  });
}

/** For JSON output, which pipelines store. A diff holds values, so it is left out. */
export function withoutDiffs(changes: readonly Change[]): Omit<Change, 'diff'>[] {
  return changes.map(({ object, action, hook }) => ({ object, action, hook }));
}

/** An error as JSON output has it. */
export function errorRecord({ code, message, object, remedy }: BelayError): object {
  return { code, message, object, remedy };
}

export function notesOf({
  name,
  namespace,
  notes,
}: ReleaseId & { readonly notes?: string | undefined }): string[] {
  return notes ? [`Notes of ${namespace}/${name}:`, ...notes.trimEnd().split(/\r?\n/), ''] : [];
}
