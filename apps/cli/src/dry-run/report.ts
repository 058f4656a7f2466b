import { replaceUnknown } from '@belay/core';
import type { DryRunResult, PredictedChange } from '@belay/dry-run';
import { outline } from '../progress/outline.ts';
import { isLeaf, type Step, type StepTree } from '../progress/step-tree.ts';
import { counted } from '../workflows/diagnostic.ts';

/** One step, as `-o json` prints it. */
export interface StepRecord {
  /** The labels from the entrypoint down, joined by slashes. */
  readonly path: string;
  readonly phase: string;
  readonly known: boolean;
  readonly cluster: string | undefined;
  /** What it does beside its changes, what was assumed, or why it fails or is skipped. */
  readonly notes: readonly string[];
  readonly changes: readonly PredictedChange[];
}

export interface Report {
  readonly steps: readonly StepRecord[];
  readonly lines: readonly string[];
}

/** `conceal` hides what steps have read from Secrets. */
export function reportOf({ nodes }: DryRunResult, tree: StepTree, conceal: (text: string) => string): Report {
  const show = (text: string): string => conceal(replaceUnknown(text));
  const rows = outline(tree.roots, Infinity).flatMap(({ guide, item }) =>
    'node' in item ? [{ guide, step: item }] : [],
  );
  const recordOf = (step: Step): StepRecord => {
    const { id, phase, message } = step.node;
    const { assumption, known = true, cluster, note, changes = [] } = nodes.get(id) ?? {};
    const isOwn = assumption !== nodes.get(step.parent?.node.id ?? '')?.assumption;
    const notes = [
      isOwn && `it may not run: ${assumption}`,
      note,
      isLeaf(step) || step.children.length === 0 ? message : undefined,
    ];
    return {
      path: show(tree.pathOf(id)),
      phase,
      known,
      cluster: cluster && show(cluster),
      notes: notes.flatMap((text) => (text ? show(text) : [])),
      changes: changes.map((change) => ({
        ...change,
        object: show(change.object),
        unchecked: change.unchecked && show(change.unchecked),
      })),
    };
  };
  const records = rows.map(({ guide, step }) => ({ guide, step, record: recordOf(step) }));
  const lines = records.flatMap(({ guide, step, record }) => {
    const indent = `${guide.replace('├─', '│ ').replace('└─', '  ')}${step.children.length > 0 ? '│ ' : '  '}`;
    const where = record.cluster === undefined ? '' : `  in cluster ${show(record.cluster)}`;
    const notes = where ? record.notes.map((note) => note.replace(`${where.trim()}: `, '')) : record.notes;
    const details = [...notes, ...record.changes.flatMap(linesOf)];
    return [`${guide}${markOf(record)} ${show(step.label)}${where}`, ...details.map((line) => indent + line)];
  });
  return { steps: records.map(({ record }) => record), lines };
}

function markOf({ phase, known }: StepRecord): string {
  if (phase === 'Failed' || phase === 'Error') return '✖';
  return known ? (phase === 'Succeeded' ? '✔' : '○') : '?';
}

function linesOf({
  object,
  action,
  known,
  unchecked,
  holdsData,
  hook,
  note,
  diff,
}: PredictedChange): string[] {
  const remarks = [
    !known && 'unknown',
    unchecked && `unchecked: ${unchecked}`,
    hook && `hook: ${hook}`,
    note,
  ].filter(Boolean);
  return [
    `=== ${action} ${object}${remarks.length > 0 ? ` (${remarks.join('; ')})` : ''}`,
    ...(holdsData ? ['!!! HOLDS DATA, which would be lost'] : []),
    ...diff,
  ];
}

export function summaryOf(steps: readonly StepRecord[]): string {
  const changes = steps.flatMap((step) => step.changes);
  const count = (label: string, total: number): string[] => (total > 0 ? [`${total} ${label}`] : []);
  const actions = (['add', 'change', 'recreate', 'remove'] as const).flatMap((wanted) =>
    count(`to ${wanted}`, changes.filter(({ action }) => action === wanted).length),
  );
  const unknown = steps.filter(({ known }) => !known).length;
  const doubts = [
    ...count('unchecked', changes.filter(({ unchecked }) => unchecked).length),
    ...(unknown > 0 ? [`${counted(unknown, 'step')} unknown`] : []),
  ];
  return [actions.join(', ') || 'No object would change', ...doubts].join('; ');
}
