import { stripVTControlCharacters } from 'node:util';
import { formatDuration } from '@belay/core';
import type { NodePhase } from '@belay/workflow';
import { createLogUpdate } from 'log-update';
import type { Style, Terminal } from '../terminal.ts';
import { outline, type Row } from './outline.ts';
import { isLeaf, type StepTree, type View } from './step-tree.ts';

const frameMilliseconds = 100;
const spinner = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
/** The most rows of the final tree. It may scroll, but should leave earlier output within reach. */
const tallestFinalTree = 200;

const symbols: Readonly<Partial<Record<NodePhase, readonly [string, Style]>>> = {
  Succeeded: ['✔', 'green'],
  Failed: ['✖', 'red'],
  Error: ['✖', 'red'],
  Skipped: ['○', 'dim'],
  Omitted: ['○', 'dim'],
};

/** Redraws the tree of steps at the foot of the terminal, with what each wait is still waiting for. */
export function liveView(tree: StepTree, terminal: Terminal): View {
  const { stderr } = terminal;
  const update = createLogUpdate(stderr, { showCursor: true });
  const lines = (height: number): string[] =>
    outline(tree.roots, height).flatMap((row) => linesOf(row, terminal));
  // What scrolls off the top cannot be erased, and a long message takes several rows.
  const frameThatFits = (): string[] => {
    const [rows, columns] = [(stderr.rows || 24) - 2, stderr.columns || 80];
    for (let height = rows; ; height--) {
      const frame = lines(height);
      const used = frame.reduce(
        (sum, line) => sum + Math.ceil(stripVTControlCharacters(line).length / columns),
        0,
      );
      if (used <= rows || height <= 1) return frame;
    }
  };
  const timer = setInterval(() => update(frameThatFits().join('\n')), frameMilliseconds);
  terminal.eraseFooter = () => update.clear();
  return {
    show() {},
    close() {
      clearInterval(timer);
      terminal.print(lines(tallestFinalTree));
      terminal.eraseFooter = undefined;
    },
  };
}

function linesOf({ guide, item }: Row, terminal: Terminal): string[] {
  const lead = terminal.paint(guide, 'dim');
  if (!('node' in item)) return [lead + terminal.paint(`… ${item.count} ${item.what}`, 'dim')];
  const { node, label, startedAt, finishedAt } = item;
  const now = Date.now();
  const spinnerFrame = spinner.charAt((now / frameMilliseconds) % spinner.length);
  const [symbol, style] = symbols[node.phase] ?? [spinnerFrame, 'cyan'];
  const took = style === 'dim' ? '' : `  ${formatDuration((finishedAt ?? now) - startedAt)}`;
  const heading = `${lead}${terminal.paint(symbol, style)} ${terminal.paint(label)}${terminal.paint(took, 'dim')}`;
  if (!node.message || !(isLeaf(item) || node.type === 'Retry')) return [heading];
  const below = terminal.paint(guide.replace('├─', '│ ').replace('└─', '  '), 'dim');
  return [heading, `${below}  ${terminal.paint(node.message, style)}`];
}
