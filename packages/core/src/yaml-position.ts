import { isAlias, isMap, isScalar, isSeq, type Alias, type ParsedNode } from 'yaml';
import type { Position } from './error.ts';
import type { FieldPath } from './problem.ts';

interface Layout {
  readonly text: string;
  readonly root: ParsedNode;
  readonly targets: ReadonlyMap<Alias, ParsedNode>;
  readonly locate: (offset: number) => Position;
}

/** A field: where it starts, and its value. */
interface Field {
  readonly start: number;
  readonly value: ParsedNode | null;
}

export function positionIn(layout: Layout, path: FieldPath, within: Position | undefined): Position {
  let field: Field = { start: layout.root.range[0], value: layout.root };
  for (const key of path) {
    const child = childOf(layout, field.value, key);
    if (child === undefined) return layout.locate(field.start);
    field = child;
  }
  const value = follow(layout, field.value);
  if (within === undefined || !isScalar(value) || value.type !== 'BLOCK_LITERAL')
    return layout.locate(field.start);
  const indent = /\n( *)[^ \n]/.exec(layout.text.slice(value.range[0], value.range[1]))?.[1]?.length ?? 0;
  return { line: layout.locate(value.range[0]).line + within.line, column: indent + within.column };
}

function childOf(layout: Layout, parent: ParsedNode | null, key: string | number): Field | undefined {
  const node = follow(layout, parent);
  if (isSeq(node)) {
    const item = typeof key === 'number' ? node.items[key] : undefined;
    return item && { start: item.range[0], value: item };
  }
  if (!isMap(node)) return undefined;
  for (const pair of node.items.toReversed()) {
    const name = isScalar(pair.key) ? pair.key.source : undefined;
    if (name === key) return { start: pair.key.range[0], value: pair.value };
    if (name !== '<<') continue;
    const sources = isSeq(pair.value) ? pair.value.items : [pair.value];
    const merged = sources.map((source) => childOf(layout, source, key)).find((found) => found !== undefined);
    if (merged !== undefined) return merged;
  }
  return undefined;
}

function follow({ targets }: Layout, node: ParsedNode | null): ParsedNode | null {
  return isAlias(node) ? (targets.get(node) ?? null) : node;
}
