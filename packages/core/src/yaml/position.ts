import type { Position } from '../error.ts';
import type { FieldPath } from '../problem.ts';
import type { Source } from './source.ts';
import { isMergeKey, type AliasNode, type MapNode, type Pair, type YamlNode } from './tree.ts';

interface Layout {
  readonly source: Source;
  readonly root: YamlNode;
  readonly targets: ReadonlyMap<AliasNode, YamlNode>;
}

export function positionIn(layout: Layout, path: FieldPath, within: Position | undefined): Position {
  const { source, root } = layout;
  let field: Pair = { key: root, value: root };
  for (const key of path) {
    const child = childOf(layout, follow(layout, field.value), key);
    if (child === undefined) return source.locate(field.key.start);
    field = child;
  }
  const value = follow(layout, field.value);
  if (within === undefined || value.kind !== 'literal') return source.locate(field.key.start);
  const indent = /\n( *)[^ \n]/.exec(source.text.slice(value.start))?.[1]?.length ?? 0;
  return { line: source.locate(value.start).line + within.line, column: indent + within.column };
}

function childOf(layout: Layout, node: YamlNode, key: string | number): Pair | undefined {
  if (node.kind === 'map') return fieldsOf(layout, node).get(String(key));
  const item = node.kind === 'list' && typeof key === 'number' ? node.items[key] : undefined;
  return item && { key: item, value: item };
}

/** Kept, so that a problem at every key of a large map costs no more than the map. */
const indexes = new WeakMap<MapNode, ReadonlyMap<string, Pair>>();

function fieldsOf(layout: Layout, map: MapNode): ReadonlyMap<string, Pair> {
  const fields = indexes.get(map) ?? new Map(map.pairs.flatMap((pair) => fieldsFrom(layout, pair)));
  indexes.set(map, fields);
  return fields;
}

function fieldsFrom(layout: Layout, pair: Pair): [string, Pair][] {
  if (!isMergeKey(pair.key)) return 'text' in pair.key ? [[pair.key.text, pair]] : [];
  const merged = follow(layout, pair.value);
  return (merged.kind === 'list' ? merged.items.toReversed() : [merged])
    .map((node) => follow(layout, node))
    .flatMap((node) => (node.kind === 'map' ? [...fieldsOf(layout, node)] : []));
}

function follow({ targets }: Layout, node: YamlNode): YamlNode {
  return node.kind === 'alias' ? (targets.get(node) ?? node) : node;
}
