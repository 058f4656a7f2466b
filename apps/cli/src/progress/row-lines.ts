import { clusterOf, type NodePhase, type NodeStatus } from '@belay/workflow';
import type { Style } from '../terminal.ts';
import type { Row } from './outline.ts';
import { isLeaf } from './step-tree.ts';

export interface RowLook {
  readonly now: number;
  /** The symbol of a step that has not finished. */
  readonly unfinished: string;
  readonly paint: (text: string, style?: Style) => string;
  readonly formatDuration: (milliseconds: number) => string;
  /** What else to say of a step, after its duration. */
  readonly detail?: ((node: NodeStatus) => readonly string[]) | undefined;
}

const symbols: Readonly<Partial<Record<NodePhase, readonly [string, Style]>>> = {
  Succeeded: ['✔', 'green'],
  Failed: ['✖', 'red'],
  Error: ['✖', 'red'],
  Skipped: ['○', 'dim'],
  Omitted: ['○', 'dim'],
};

/** A step's line and, below it, what it is waiting for or why it failed. */
export function linesOf({ guide, item }: Row, look: RowLook): string[] {
  const { now, unfinished, paint, formatDuration, detail } = look;
  const lead = paint(guide, 'dim');
  if (!('node' in item)) return [lead + paint(`… ${item.count} ${item.what}`, 'dim')];
  const { node, label, startedAt, finishedAt } = item;
  const [symbol, style] = symbols[node.phase] ?? [unfinished, 'cyan'];
  const took = style === 'dim' ? '' : formatDuration((finishedAt ?? now) - startedAt);
  const cluster = clusterOf(node);
  const facts = [took, cluster && `in cluster ${cluster}`, ...(detail?.(node) ?? [])].flatMap((fact) =>
    fact ? `  ${fact}` : [],
  );
  const heading = `${lead}${paint(symbol, style)} ${paint(label)}${paint(facts.join(''), 'dim')}`;
  const message = node.message ?? (node.type === 'Suspend' && finishedAt === undefined ? 'suspended' : '');
  // The message of a template that has failed only repeats that of its step.
  const hasOwnMessage = isLeaf(item) || node.type === 'Retry' || item.children.length === 0;
  if (!message || !hasOwnMessage) return [heading];
  const below = paint(guide.replace('├─', '│ ').replace('└─', '  '), 'dim');
  return [heading, `${below}  ${paint(message, style)}`];
}
