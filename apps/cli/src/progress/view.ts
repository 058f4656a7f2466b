import type { Terminal } from '../terminal.ts';
import { plainView } from './plain-view.ts';
import type { StepTree, View } from './step-tree.ts';

/** A tree that is redrawn on a terminal; elsewhere, one line for each change. */
export async function openView(tree: StepTree, terminal: Terminal): Promise<View> {
  return terminal.live
    ? (await import('./live-view.ts')).liveView(tree, terminal)
    : plainView(tree, terminal);
}
