// Sets texts in a YAML or JSON file by splicing its source, so that every other byte stays. Pure.
import {
  BelayError,
  isJsonObject,
  parseYaml,
  positionAt,
  sameJson,
  valueAt,
  type FieldPath,
  type Json,
} from '@belay/core';
import {
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  parseAllDocuments,
  type Document,
  type Node,
  type Pair,
  type YAMLMap,
} from 'yaml';

export interface TextEdit {
  readonly path: FieldPath;
  readonly text: string;
  /** A key beside the last of `path`, which gives way to it. */
  readonly replaces?: string | undefined;
}

/**
 * The source with each text at its path: in the last document that has the path, or else in the first. Throws
 * unless the result reads as the source does but for these texts. `file` is what an error calls it.
 */
export function withTexts(source: string, edits: readonly TextEdit[], file: string): string {
  if (/\r(?!\n)/.test(source))
    throw refusal(file, 'it has lines that end in CR alone', 'Save it with LF or CRLF.');
  const mark = source.startsWith('\uFEFF') ? '\uFEFF' : '';
  let text = source.slice(mark.length);
  const wanted = valuesIn(text, file);
  const placed = edits.map((edit) => {
    const found = wanted.findLastIndex((value) => valueAt(value, ...edit.path) !== undefined);
    const index = Math.max(found, 0);
    wanted[index] = withText(wanted[index], edit);
    return { edit, index, isAliased: isAlias(locate(text, index, edit.path, file).node) };
  });
  // Anchors go first, since an alias that is to follow its anchor then needs no edit.
  for (const { edit, index } of placed.toSorted((a, b) => Number(a.isAliased) - Number(b.isAliased))) {
    if (valueAt(valuesIn(text, file)[index], ...edit.path) !== edit.text)
      text = spliced(text, index, edit, file);
  }
  if (sameJson(valuesIn(text, file), wanted)) return mark + text;
  throw refusal(
    file,
    `${edits.map(({ path }) => path.join('.')).join(', ')} cannot be set without changing another value`,
    'Write them out in full, without anchors, merge keys or tags.',
  );
}

/** The value of each document that has one. */
export function valuesIn(source: string, file: string): Json[] {
  try {
    return parseYaml(source).map(({ value }) => value);
  } catch (error) {
    throw BelayError.from(error).about(file);
  }
}

function withText(value: Json | undefined, { path: [key, ...path], text, replaces }: TextEdit): Json {
  if (key === undefined) return text;
  const inner = withText(valueAt(value, key), { path, text, replaces });
  if (Array.isArray(value) && typeof key === 'number') return value.with(key, inner);
  const dropped = path.length === 0 && replaces !== undefined ? { [replaces]: undefined } : {};
  return { ...(isJsonObject(value) ? value : {}), ...dropped, [key]: inner };
}

/** How far a path leads in the source. */
interface Location {
  readonly node: Node | undefined;
  /** The entry whose value is `node`, and its map. */
  readonly pair?: Pair | undefined;
  readonly map?: YAMLMap | undefined;
  /** The keys that are yet to be written under `node`. */
  readonly missing: FieldPath;
}

function locate(source: string, index: number, path: FieldPath, file: string): Location {
  const documents = parseAllDocuments(source, { uniqueKeys: false });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error !== undefined) {
    throw new BelayError('RotationRefused', `Belay cannot edit this YAML in place (${error.code})`, {
      object: file,
      position: positionAt(source, error.pos[0]),
      remedy: 'Write it as standard YAML, with every line of a value indented by spaces.',
    });
  }
  const document = documents.filter(({ contents }) => contents && !isNull(contents))[index];
  return document
    ? descend(document, { node: document.contents ?? undefined, missing: path })
    : { node: undefined, missing: path };
}

function descend(document: Document, location: Location): Location {
  const [key, ...missing] = location.missing;
  if (key === undefined) return location;
  const node = isAlias(location.node) ? location.node.resolve(document) : location.node;
  const pair = isMap(node) ? node.items.findLast((item) => keyOf(item) === key) : undefined;
  const next: unknown = isSeq(node) && typeof key === 'number' ? node.items[key] : pair?.value;
  if (!isNode(next)) return { ...location, node };
  return descend(document, { node: next, pair, map: isMap(node) ? node : undefined, missing });
}

function spliced(source: string, index: number, edit: TextEdit, file: string): string {
  const { path, text, replaces } = edit;
  const old =
    replaces === undefined ? undefined : locate(source, index, [...path.slice(0, -1), replaces], file);
  if (old?.missing.length === 0 && isScalar(old.pair?.key)) {
    const [start, end] = rangeOf(old.pair.key);
    const renamed = source.slice(start, end).replace(replaces ?? '', String(path.at(-1)));
    return spliced(source.slice(0, start) + renamed + source.slice(end), index, { path, text }, file);
  }
  const location = locate(source, index, path, file);
  const { node, missing } = location;
  const editor = new Editor(source, text);
  if (node === undefined) return editor.append(missing);
  if (missing.length > 0 && isMap(node)) return editor.insert(node, missing);
  if (!isCollection(node) && (missing.length === 0 || isNull(node))) return editor.replace(node, location);
  throw refusal(file, `there is no place for a text at ${path.join('.')}`, 'Check that path in the plan.');
}

class Editor {
  readonly #source: string;
  readonly #text: string;
  readonly #newline: string;

  constructor(source: string, text: string) {
    this.#source = source;
    this.#text = text;
    this.#newline = source.includes('\r\n') ? '\r\n' : '\n';
  }

  /** To a file that holds no value yet. */
  append(keys: FieldPath): string {
    const lines = this.#entry(keys, 0).map((line) => line + this.#newline);
    return this.#source + (/[^\n]$/.test(this.#source) ? this.#newline : '') + lines.join('');
  }

  /** After the last entry of a map. */
  insert(map: YAMLMap, keys: FieldPath): string {
    const last = map.items.at(-1);
    const column = this.#columnOf(isNode(last?.key) ? last.key : map);
    if (!map.flow) return this.#addLines(this.#source, this.#endOf(map), this.#entry(keys, column));
    const entry = `${JSON.stringify(keys[0])}: ${this.#inFlow(keys.slice(1))}`;
    if (last === undefined) return this.#splice(rangeOf(map)[0] + 1, rangeOf(map)[0] + 1, entry);
    const isMultiline = this.#source.slice(...rangeOf(map)).includes('\n');
    const [end, gap] = [this.#endOf(last), isMultiline ? this.#newline + ' '.repeat(column) : ' '];
    return this.#splice(end, end, `,${gap}${entry}`);
  }

  /** A scalar or an alias. One that is in quotes stays in quotes, and a comment on its line stays there. */
  replace(node: Node, { map, missing }: Location): string {
    const [start, end] = [rangeOf(node)[0], this.#endOf(node)];
    const written = this.#source.slice(start, end);
    const put = (text: string): string =>
      this.#splice(
        start,
        end,
        `${this.#source[start - 1] === ':' && !map?.flow ? ' ' : ''}${text}${start === end && this.#source[end] === '#' ? ' ' : ''}`,
      );
    if (map === undefined || map.flow || /^"[^"]/.test(written)) return put(this.#inFlow(missing));
    const [first] = map.items;
    const column = this.#columnOf(isNode(first?.key) ? first.key : map) + 2;
    if (missing.length > 0) {
      const bare = this.#source.slice(0, start).replace(/ $/, '');
      return this.#addLines(
        bare + (start === end ? this.#source.slice(bare.length) : this.#source.slice(end)),
        bare.length,
        this.#entry(missing, column),
      );
    }
    const [, comment, indent] = /^[|>][-+\d]*([^\r\n]*)(?:\s*\n( +))?/.exec(written) ?? [];
    const [head, ...lines] = this.#scalar(indent?.length ?? column, comment !== undefined);
    const isQuoted = /^['"]/.test(written) && head === this.#text;
    const line = isQuoted ? `${written[0]}${head}${written[0]}` : `${head}${comment ?? ''}`;
    return this.#addLines(put(line), start + 1, lines);
  }

  #entry([key, ...rest]: FieldPath, column: number): string[] {
    const name = String(key);
    const lead = `${' '.repeat(column)}${isPlain(name) ? name : JSON.stringify(name)}:`;
    if (rest.length > 0) return [lead, ...this.#entry(rest, column + 2)];
    const [head, ...lines] = this.#scalar(column + 2, false);
    return [`${lead} ${head}`, ...lines];
  }

  /** What follows the key on its line, then the lines of a block. */
  #scalar(column: number, asBlock: boolean): [string, ...string[]] {
    const text = this.#text;
    if (!asBlock && isPlain(text)) return [text];
    if (/^\s|\r|\n\s*\n$/.test(text)) return [JSON.stringify(text)];
    const lines = text.replace(/\n$/, '').split('\n');
    return [text.endsWith('\n') ? '|' : '|-', ...lines.map((line) => line && ' '.repeat(column) + line)];
  }

  #inFlow([key, ...rest]: FieldPath): string {
    return key === undefined ? JSON.stringify(this.#text) : `{${JSON.stringify(key)}: ${this.#inFlow(rest)}}`;
  }

  /** Below the line that holds `offset`. */
  #addLines(source: string, offset: number, lines: readonly string[]): string {
    const at = offset + source.slice(offset).search(/\r?\n|$/);
    return (
      source.slice(0, at) +
      lines.map((line) => this.#newline + line).join('') +
      (source.slice(at) || (lines.length > 0 ? this.#newline : ''))
    );
  }

  /** Just past its last character, and so before any blank line or comment that follows. */
  #endOf(item: unknown): number {
    if (isPair(item)) return this.#endOf(item.value ?? item.key);
    if (isCollection(item) && !item.flow) return this.#endOf(item.items.at(-1));
    const [start, end] = isNode(item) ? rangeOf(item) : [0, 0];
    return start + this.#source.slice(start, end).trimEnd().length;
  }

  #columnOf(node: Node): number {
    return positionAt(this.#source, rangeOf(node)[0]).column - 1;
  }

  #splice(start: number, end: number, text: string): string {
    return this.#source.slice(0, start) + text + this.#source.slice(end);
  }
}

function rangeOf({ range }: Node): [number, number] {
  return [range?.[0] ?? 0, range?.[1] ?? 0];
}

function keyOf({ key }: Pair): string | undefined {
  return isScalar(key) ? String(key.value) : undefined;
}

function isNull(node: Node): boolean {
  return isScalar(node) && node.value === null;
}

/** Whether it reads as itself without quotes, also in YAML 1.1, where `y` and `on` are true. */
function isPlain(text: string): boolean {
  return /^[a-z][\w+/=.-]*$/i.test(text) && parseYaml(text)[0]?.value === text;
}

function refusal(file: string, reason: string, remedy: string): BelayError {
  return new BelayError('RotationRefused', reason, { object: file, remedy });
}
