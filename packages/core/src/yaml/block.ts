// Block collections: the maps and lists that are structured by indentation.
import { readInline, readProperties, withProperties } from './flow.ts';
import { readBlockScalar } from './scalars.ts';
import type { Source } from './source.ts';
import { emptyNode, listNode, mapNode, type Pair, type Properties, type YamlNode } from './tree.ts';

/** What a node follows: `key:`, a list's `-` or the start of a document, or the `?` or `:` of a long key. */
type Introducer = 'key' | 'dash' | 'long key';

const checkIndentation = 'Check the indentation, and put quotes around a value that holds ": ".';

/** The next node, inside a collection that is indented by `indent`. */
export function readBlock(source: Source, indent: number, introducer: Introducer): YamlNode {
  const after = source.offset;
  // Properties on a line of their own belong to the whole of what follows, and others to its first key.
  let outer: Properties | undefined;
  for (source.skip(); isInside(source, indent, introducer); source.skip()) {
    const { column, offset: start } = source;
    const mayOpen = source.startsLine || introducer !== 'key';
    if (mayOpen && source.atIndicator('-')) return withProperties(source, readList(source, column), outer);
    if (mayOpen && source.atIndicator('?')) return withProperties(source, readMap(source, column), outer);

    const inner = readProperties(source);
    if (inner !== undefined && (source.next === '\n' || source.next === '#')) {
      outer = withProperties(source, inner, outer);
      continue;
    }
    if (source.next === '|' || source.next === '>')
      return withProperties(source, withProperties(source, readBlockScalar(source, indent), inner), outer);
    const node = readInline(source, indent, inner);
    if (!isKey(source, start)) return withProperties(source, node, outer);
    if (!mayOpen) throw source.error('a map cannot start on the line of another key', checkIndentation);
    return withProperties(source, readMap(source, column, node), outer);
  }
  return withProperties(source, emptyNode(after), outer);
}

function isInside(source: Source, indent: number, introducer: Introducer): boolean {
  if (source.endsDocument()) return false;
  if (!source.startsLine || source.column > indent) return true;
  const needsNoIndent =
    source.next === '|' || source.next === '>' || (introducer !== 'dash' && source.atIndicator('-'));
  return source.column === indent && needsNoIndent;
}

/** Whether what was read from `start` has a colon after it. */
function isKey(source: Source, start: number): boolean {
  source.skipSpaces();
  if (!source.atIndicator(':')) return false;
  if (source.text.indexOf('\n', start) > source.offset) return true;
  throw source.error('this key continues the value on the line above', checkIndentation);
}

function readList(source: Source, indent: number): YamlNode {
  const start = source.offset;
  return source.nested(() => {
    const items: YamlNode[] = [];
    do {
      source.offset++;
      items.push(readBlock(source, indent, 'dash'));
    } while (hasNextEntry(source, indent) && source.atIndicator('-'));
    return listNode(start, items);
  });
}

function readMap(source: Source, indent: number, firstKey?: YamlNode): YamlNode {
  const start = firstKey?.start ?? source.offset;
  return source.nested(() => {
    const pairs = [firstKey === undefined ? readPair(source, indent) : readValueOf(firstKey, source, indent)];
    while (hasNextEntry(source, indent)) pairs.push(readPair(source, indent));
    return mapNode(start, pairs);
  });
}

function readPair(source: Source, indent: number): Pair {
  if (source.atIndicator('?')) return readLongPair(source, indent);
  if (source.atIndicator('-'))
    throw source.error('a list item stands among the keys of a map', 'Check the indentation.');
  const start = source.offset;
  // A key has one line, so no later line is indented enough to go on with it.
  const key = readInline(source, Infinity, readProperties(source));
  if (isKey(source, start)) return readValueOf(key, source, indent);
  throw source.error(
    "expected a key and ': '",
    'Check the indentation, and the space after the colon.',
    start,
  );
}

function readValueOf(key: YamlNode, source: Source, indent: number): Pair {
  source.offset++;
  return { key, value: readBlock(source, indent, 'key') };
}

function readLongPair(source: Source, indent: number): Pair {
  source.offset++;
  const key = readBlock(source, indent, 'long key');
  if (!hasNextEntry(source, indent) || !source.atIndicator(':')) return { key, value: emptyNode(key.start) };
  source.offset++;
  return { key, value: readBlock(source, indent, 'long key') };
}

/** After an entry: whether the next line is indented like it. */
function hasNextEntry(source: Source, indent: number): boolean {
  source.skip();
  if (source.endsDocument()) return false;
  if (!source.startsLine || source.column > indent) throw strayText(source);
  return source.column === indent;
}

export function strayText(source: Source): Error {
  return source.startsLine
    ? source.error('this line does not line up with those above it', 'Check the indentation.')
    : source.error('unexpected text after a value', 'Put the whole value in quotes.');
}
