import { formatDuration } from '@belay/core';
import type { Terminal } from '../terminal.ts';
import { plainView } from './plain-view.ts';
import type { StepTree, View, ViewLook } from './step-tree.ts';

const ownRun: ViewLook = { now: Date.now, formatDuration, isAlone: true };

/** A tree that is redrawn on a terminal; elsewhere, and beside other workflows, one line for each change. */
export async function openView(tree: StepTree, terminal: Terminal, look = ownRun): Promise<View> {
  return terminal.live && look.isAlone
    ? (await import('./live-view.ts')).liveView(tree, terminal, look)
    : plainView(tree, terminal, look);
}
