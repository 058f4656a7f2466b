import { itemSuffix, type Item } from '../../spec/items.ts';
import { isFinished, type NodeStatus } from '../../status/types.ts';
import type { NodeTree } from '../nodes/node-tree.ts';

/** One item of a loop, and the name of its node. */
export interface Iteration {
  readonly name: string;
  readonly item: Item;
}

interface Loop {
  readonly name: string;
  /** The node that lists its iterations, if there is one yet. */
  readonly parent: NodeStatus | undefined;
}

/**
 * The list can differ from the one that the loop began with, as after `argo retry --parameter`. So an iteration that
 * has a node keeps it, and a loop that has ended gains no more. Throws what `list` does, unless the loop has begun.
 */
export function iterationsOf(nodes: NodeTree, { name, parent }: Loop, list: () => Item[]): Iteration[] {
  const begun = new Map<number, string>();
  for (const id of parent?.children ?? []) {
    const child = nodes.byId(id)?.name;
    if (child?.startsWith(`${name}(`)) begun.set(Number.parseInt(child.slice(name.length + 1)), child);
  }
  let items: Item[] = [];
  try {
    items = list();
  } catch (error) {
    if (begun.size === 0) throw error;
  }
  const reached = [...begun.keys()].reduce((most, index) => Math.max(most, index + 1), 0);
  const length = reached > 0 && parent && isFinished(parent) ? reached : Math.max(reached, items.length);
  return Array.from({ length }, (_, index) => {
    const item = items[index];
    const own = begun.get(index) ?? (item === undefined ? undefined : name + itemSuffix(item, index));
    return own === undefined ? [] : { name: own, item: item ?? 'null' };
  }).flat();
}
