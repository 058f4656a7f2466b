import { byCodePoint } from '@belay/core';
import type { NodeStatus, WorkflowStatus } from '@belay/workflow';

const byName = new Intl.Collator('en', { numeric: true });

/** Stored nodes are a map, and their times are whole seconds. Within a second, a node goes after those that lead to it. */
export function inRunOrder(nodes: WorkflowStatus['nodes'] = {}): NodeStatus[] {
  const all = new Map(Object.entries(nodes));
  const waiting = new Map<string, number>();
  for (const { children = [] } of all.values())
    for (const id of children) waiting.set(id, (waiting.get(id) ?? 0) + 1);
  // The loop also visits what is added to the map meanwhile.
  const depths = new Map<string, number>(
    [...all.keys()].flatMap((id) => (waiting.has(id) ? [] : [[id, 0] as const])),
  );
  for (const [id, depth] of depths) {
    for (const child of all.get(id)?.children ?? []) {
      const left = (waiting.get(child) ?? 0) - 1;
      waiting.set(child, left);
      if (left === 0) depths.set(child, depth + 1);
    }
  }
  const notStarted = '~';
  return [...all.values()].sort(
    (a, b) =>
      byCodePoint(a.startedAt ?? notStarted, b.startedAt ?? notStarted) ||
      (depths.get(a.id) ?? 0) - (depths.get(b.id) ?? 0) ||
      byName.compare(a.name, b.name),
  );
}
