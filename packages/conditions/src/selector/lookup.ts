import { valueAt, type Json } from '@belay/core';
import { satisfies } from './query.ts';
import type { Path, Segment } from './syntax.ts';

export interface Found {
  readonly value: Json | undefined;
  /** The list entries whose fields were read on the way. */
  readonly entries: readonly Json[];
}

export function lookUp(root: Json, path: Path): Found {
  const entries: Json[] = [];
  let value = root;
  for (const [index, segment] of path.entries()) {
    const child = childOf(value, segment);
    if (child === undefined) return { value: undefined, entries };
    if (Array.isArray(value) && (segment.kind === 'query' || index < path.length - 1)) entries.push(child);
    value = child;
  }
  return { value, entries };
}

function childOf(parent: Json, segment: Segment): Json | undefined {
  if (!Array.isArray(parent)) return segment.kind === 'key' ? valueAt(parent, segment.key) : undefined;
  switch (segment.kind) {
    case 'key':
      return /^\d+$/.test(segment.key) ? parent[Number(segment.key)] : undefined;
    case 'length':
      return parent.length;
    case 'query':
      return parent.find((entry) => satisfies(lookUp(entry, segment.query.path).value, segment.query.test));
  }
}
