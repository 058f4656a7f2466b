import { stripVTControlCharacters } from 'node:util';
import { createLogUpdate } from 'log-update';
import type { Style, Terminal } from '../terminal.ts';
import { outline } from './outline.ts';
import { linesOf } from './row-lines.ts';
import type { StepTree, View, ViewLook } from './step-tree.ts';

const frameMilliseconds = 100;
const spinner = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
/** The most rows of the final tree. It may scroll, but should leave earlier output within reach. */
const tallestFinalTree = 200;

/** Redraws the tree of steps at the foot of the terminal, with what each wait is still waiting for. */
export function liveView(tree: StepTree, terminal: Terminal, { now, formatDuration }: ViewLook): View {
  const { stderr } = terminal;
  const update = createLogUpdate(stderr, { showCursor: true });
  const paint = (text: string, style?: Style): string => terminal.paint(text, style);
  const lines = (height: number): string[] => {
    const unfinished = spinner.charAt((Date.now() / frameMilliseconds) % spinner.length);
    const look = { now: now(), unfinished, paint, formatDuration };
    return outline(tree.roots, height).flatMap((row) => linesOf(row, look));
  };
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
