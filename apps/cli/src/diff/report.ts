import { describeRelease, type Difference } from '@belay/helm-recovery';
import type { ComponentDiff } from '@belay/upgrade-plan';
import { errorRecord } from '../helm/reports.ts';
import { table } from '../table.ts';
import { counted } from '../workflows/diagnostic.ts';

type Compared = Extract<ComponentDiff, { differs: boolean }>;

export function describeReleaseDiff(result: Compared): string[] {
  const { namespace, name, changes } = result;
  return [...changes.flatMap(linesOf), `${namespace}/${name}: ${summaryOf(result)}`];
}

export function describeDiffs(diffs: readonly ComponentDiff[]): string[] {
  const details = diffs.flatMap((each) =>
    'changes' in each && each.changes.length > 0
      ? [`# ${each.namespace}/${each.name}`, ...each.changes.flatMap(linesOf), '']
      : [],
  );
  const rows = diffs.map((each) => [
    each.name,
    each.namespace,
    ...('error' in each ? ['fail', '-'] : [each.action, summaryOf(each)]),
  ]);
  const causes = diffs.flatMap((each) =>
    'error' in each
      ? `${each.namespace}/${each.name}: ${each.error.message.replace(`${describeRelease(each)}: `, '')}`
      : [],
  );
  return [...details, ...table([['COMPONENT', 'NAMESPACE', 'WOULD', 'DIFFERENCES'], ...rows]), ...causes];
}

function linesOf({ object, action, cause, hook, holdsData, refusal, note, diff }: Difference): string[] {
  const remarks = [
    cause === 'drift' && 'drift',
    hook !== undefined && `hook: ${hook}`,
    action === 'ignore' && "in the chart's crds/, which Helm does not upgrade",
    note,
  ].filter(Boolean);
  const consequence =
    action === 'recreate'
      ? 'it cannot be changed in place, so the upgrade fails unless you delete it first'
      : 'the upgrade would fail';
  return [
    `=== ${action} ${object}${remarks.length > 0 ? ` (${remarks.join('; ')})` : ''}`,
    ...(holdsData ? ['!!! HOLDS DATA, which would be lost'] : []),
    ...(refusal ? [`!!! ${consequence}: ${refusal}`] : []),
    ...diff,
  ];
}

function summaryOf({ differs, changes }: Compared): string {
  if (!differs) return 'no change';
  const count = (label: string, counts: (change: Difference) => unknown): string[] => {
    const total = changes.filter(counts).length;
    return total > 0 ? [`${total} ${label}`] : [];
  };
  const hooks = changes.filter(({ action }) => action === 'run').length;
  const parts = [
    ...(['add', 'change', 'recreate', 'remove', 'keep'] as const).flatMap((wanted) =>
      count(`to ${wanted}`, ({ action, cause }) => action === wanted && cause === 'chart'),
    ),
    ...count('drifted', ({ cause }) => cause === 'drift'),
    ...(hooks > 0 ? [`${counted(hooks, 'hook')} to run`] : []),
    ...count('WITH DATA', ({ holdsData }) => holdsData),
    ...count('REFUSED', ({ refusal }) => refusal),
  ];
  return parts.join(', ') || 'not known yet';
}

/** For JSON output, which pipelines store. A diff holds values, so it is left out. */
export function recordOf(entry: ComponentDiff): object {
  if ('changes' in entry)
    return { ...entry, changes: entry.changes.map((change) => ({ ...change, diff: undefined })) };
  return { ...entry, error: errorRecord(entry.error) };
}
