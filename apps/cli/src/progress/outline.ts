import { isFailure } from '@belay/workflow';
import type { Step } from './step-tree.ts';

export interface Row {
  /** The lines that join the row to its parent. */
  readonly guide: string;
  /** A step, or the number of steps that the row stands for. */
  readonly item: Step | { readonly count: number; readonly what: 'finished' | 'more' };
}

/**
 * The tree in at most `height` rows. When it does not fit, finished steps that did not fail are folded first, so that
 * what is running or has failed stays in sight.
 */
export function outline(roots: readonly Step[], height: number): Row[] {
  const whole = take(rowsOf(roots, undefined, false), height + 1);
  if (whole.length <= height) return whole;
  const folded = [...rowsOf(roots, undefined, true)];
  if (folded.length <= height) return folded;
  const shown = folded.slice(0, Math.max(height - 1, 0));
  return [...shown, { guide: '', item: { count: folded.length - shown.length, what: 'more' } }];
}

function* rowsOf(steps: readonly Step[], indent: string | undefined, fold: boolean): Generator<Row> {
  const kept = fold && indent !== undefined ? steps.filter((step) => !finishedWithoutFailure(step)) : steps;
  const count = steps.length - kept.length;
  const items: readonly Row['item'][] = count > 0 ? [{ count, what: 'finished' }, ...kept] : kept;
  for (const [index, item] of items.entries()) {
    const [branch, trunk] = index === items.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    yield { guide: indent === undefined ? '' : indent + branch, item };
    if ('node' in item) yield* rowsOf(item.children, indent === undefined ? '' : indent + trunk, fold);
  }
}

function finishedWithoutFailure({ node, finishedAt }: Step): boolean {
  return finishedAt !== undefined && !isFailure(node.phase);
}

function take(rows: Iterable<Row>, most: number): Row[] {
  const taken: Row[] = [];
  for (const row of rows) if (taken.push(row) >= most) break;
  return taken;
}
