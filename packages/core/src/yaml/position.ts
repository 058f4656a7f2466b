import type { Position } from '../error.ts';
import type { FieldPath } from '../problem.ts';
import type { Source } from './source.ts';
import { isMergeKey, type AliasNode, type MapNode, type Pair, type YamlNode } from './tree.ts';

interface ParsedDocument {
  readonly source: Source;
  readonly root: YamlNode;
  readonly targets: ReadonlyMap<AliasNode, YamlNode>;
}

export function positionIn(parsed: ParsedDocument, path: FieldPath, within: Position | undefined): Position {
  const { source, root } = parsed;
  let field: Pair = { key: root, value: root };
  for (const key of path) {
    const child = childOf(parsed, follow(parsed, field.value), key);
    if (child === undefined) return source.locate(field.key.start);
    field = child;
  }
  const value = follow(parsed, field.value);
  if (within === undefined || value.kind !== 'literal') return source.locate(field.key.start);
  const indent = /\n( *)[^ \n]/.exec(source.text.slice(value.start))?.[1]?.length ?? 0;
  return { line: source.locate(value.start).line + within.line, column: indent + within.column };
}

function childOf(parsed: ParsedDocument, node: YamlNode, key: string | number): Pair | undefined {
  if (node.kind === 'map') return fieldsOf(parsed, node).get(String(key));
  const item = node.kind === 'list' && typeof key === 'number' ? node.items[key] : undefined;
  return item && { key: item, value: item };
}

/** Kept, so that a problem at every key of a large map costs no more than the map. */
const indexes = new WeakMap<MapNode, ReadonlyMap<string, Pair>>();

function fieldsOf(parsed: ParsedDocument, map: MapNode): ReadonlyMap<string, Pair> {
  const fields = indexes.get(map) ?? new Map(map.pairs.flatMap((pair) => fieldsFrom(parsed, pair)));
  indexes.set(map, fields);
  return fields;
}

function fieldsFrom(parsed: ParsedDocument, pair: Pair): [string, Pair][] {
  if (!isMergeKey(pair.key)) return 'text' in pair.key ? [[pair.key.text, pair]] : [];
  const merged = follow(parsed, pair.value);
  return (merged.kind === 'list' ? merged.items.toReversed() : [merged])
    .map((node) => follow(parsed, node))
    .flatMap((node) => (node.kind === 'map' ? [...fieldsOf(parsed, node)] : []));
}

function follow({ targets }: ParsedDocument, node: YamlNode): YamlNode {
  return node.kind === 'alias' ? (targets.get(node) ?? node) : node;
}
