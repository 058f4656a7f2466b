// Flow nodes: scalars, aliases, and collections in brackets.
import { inBrackets, readPlain, readQuoted } from './scalars.ts';
import type { Source } from './source.ts';
import { emptyNode, listNode, mapNode, type Pair, type Properties, type YamlNode } from './tree.ts';

const anchorName = /[&*]([\w-]+)(?=[ \t\n?:,\]}%@`])/y;
const tagName = /![^ \t\n]*/y;
const quoteIt = 'Put the value in quotes.';

/** The anchor and the tag that come next on this line, if any. */
export function readProperties(source: Source): Properties | undefined {
  let properties: Properties | undefined;
  for (;;) {
    const { next } = source;
    if (next !== '&' && next !== '!') return properties;
    const anchor = next === '&' ? readName(source) : undefined;
    properties = withProperties(
      source,
      { anchor, tag: anchor ? undefined : source.take(tagName)?.[0] },
      properties,
    );
    source.skipSpaces();
  }
}

export function withProperties<T extends Properties>(
  source: Source,
  node: T,
  more: Properties | undefined,
): T {
  if (more === undefined) return node;
  if ((node.anchor && more.anchor) || (node.tag && more.tag))
    throw source.error('a value has two anchors or two tags', quoteIt);
  node.anchor ??= more.anchor;
  node.tag ??= more.tag;
  return node;
}

/** The node that starts here, after its properties. `indent` is that of the block around it. */
export function readInline(source: Source, indent: number, properties: Properties | undefined): YamlNode {
  const node = readBare(source, indent);
  if (node.kind === 'alias' && properties !== undefined)
    throw source.error('an alias cannot have an anchor or a tag', undefined, node.start);
  return withProperties(source, node, properties);
}

function readBare(source: Source, indent: number): YamlNode {
  const { next = '', offset: start } = source;
  switch (next) {
    case '"':
    case "'":
      return readQuoted(source);
    case '*':
      return { kind: 'alias', start, anchor: undefined, tag: undefined, name: readName(source) };
    case '[':
      return listNode(start, readEntries(source, ']', readListEntry));
    case '{':
      return mapNode(start, readEntries(source, '}', readMapEntry));
    default:
      if (',]}|>%@`'.includes(next) || source.atIndicator('-') || source.atIndicator('?'))
        throw source.error(`a value cannot start with '${next}' here`, quoteIt);
      return readPlain(source, indent);
  }
}

function readName(source: Source): string {
  const name = source.take(anchorName)?.[1];
  if (name !== undefined) return name;
  throw source.error(`'${source.next}' needs a name of letters, digits, '-' and '_'`, quoteIt);
}

function readEntries<T>(source: Source, closer: string, readEntry: (source: Source) => T): T[] {
  const start = source.offset;
  const closes = (): boolean => {
    source.skip(true);
    if (source.endsDocument()) throw source.error('this bracket is never closed', undefined, start);
    return source.next === closer;
  };
  return source.nested(() => {
    const entries: T[] = [];
    for (source.offset++; !closes(); source.offset++) {
      if (source.next === ',') throw source.error('nothing comes before this comma');
      entries.push(readEntry(source));
      if (closes()) break;
      if (source.next === ',') continue;
      const { line, column } = source.locate(start);
      const remedy = `Check the bracket at line ${line}, column ${column}.`;
      throw source.error(`expected ',' or '${closer}'`, remedy);
    }
    source.offset++;
    return entries;
  });
}

/** `[a: b]` holds a map with one key. */
function readListEntry(source: Source): YamlNode {
  if (source.next === '?') return mapNode(source.offset, [readMapEntry(source)]);
  const node = readKeyOrItem(source);
  return source.next === ':' ? mapNode(node.start, [{ key: node, value: readValue(source) }]) : node;
}

function readMapEntry(source: Source): Pair {
  const isLong = source.take(/\?/y) !== undefined;
  return { key: isLong ? readElement(source) : readKeyOrItem(source), value: readValue(source) };
}

/** An unquoted key has one line, so that a forgotten comma cannot join two entries. */
function readKeyOrItem(source: Source): YamlNode {
  const node = readElement(source);
  const isPlainKey = source.next === ':' && node.kind === 'plain';
  if (!isPlainKey || !source.text.slice(node.start, source.offset).includes('\n')) return node;
  throw source.error('this key starts on an earlier line', 'Look for a missing comma or bracket.');
}

function readValue(source: Source): YamlNode {
  if (source.next !== ':') return emptyNode(source.offset);
  source.offset++;
  return readElement(source);
}

/** A node inside brackets, which may be left out, and the white space around it. */
function readElement(source: Source): YamlNode {
  let properties: Properties | undefined;
  for (source.skip(true); source.next === '&' || source.next === '!'; source.skip(true)) {
    const more = readProperties(source);
    properties = more && withProperties(source, more, properties);
  }
  if (source.endsDocument() || ',]}:'.includes(source.next ?? ''))
    return withProperties(source, emptyNode(source.offset), properties);
  const node = readInline(source, inBrackets, properties);
  source.skip(true);
  return node;
}
