// Writes one text into YAML source, in the style of what surrounds it. Pure.
import { parseYaml, positionAt, type FieldPath } from '@belay/core';
import { isCollection, isNode, isPair, type Node, type Pair, type YAMLMap } from 'yaml';

/** How far a path leads into the source. */
export interface NodePosition {
  readonly node: Node | undefined;
  /** The entry whose value is `node`, and its map. */
  readonly pair?: Pair | undefined;
  readonly map?: YAMLMap | undefined;
  /** The keys that are yet to be written under `node`. */
  readonly missing: FieldPath;
}

export class SourceEditor {
  readonly #source: string;
  readonly #text: string;
  readonly #newline: string;

  constructor(source: string, text: string) {
    this.#source = source;
    this.#text = text;
    this.#newline = source.includes('\r\n') ? '\r\n' : '\n';
  }

  /** Adds the text to a file that holds no value yet. */
  append(keys: FieldPath): string {
    const lines = this.#entry(keys, 0).map((line) => line + this.#newline);
    return this.#source + (/[^\n]$/.test(this.#source) ? this.#newline : '') + lines.join('');
  }

  /** Adds the text after the last entry of a map. */
  insert(map: YAMLMap, keys: FieldPath): string {
    const last = map.items.at(-1);
    const column = this.#columnOf(isNode(last?.key) ? last.key : map);
    if (!map.flow) return this.#addLines(this.#source, endOf(this.#source, map), this.#entry(keys, column));
    const entry = `${JSON.stringify(keys[0])}: ${this.#inFlow(keys.slice(1))}`;
    if (last === undefined) return this.#splice(rangeOf(map)[0] + 1, rangeOf(map)[0] + 1, entry);
    const isMultiline = this.#source.slice(...rangeOf(map)).includes('\n');
    const [end, gap] = [endOf(this.#source, last), isMultiline ? this.#newline + ' '.repeat(column) : ' '];
    return this.#splice(end, end, `,${gap}${entry}`);
  }

  /** Replaces a scalar or an alias. A quoted scalar stays quoted, and a comment on its line is kept. */
  replace(node: Node, { map, missing }: NodePosition): string {
    const [start, end] = [rangeOf(node)[0], endOf(this.#source, node)];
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

  /** Inserts lines below the line that holds `offset`. */
  #addLines(source: string, offset: number, lines: readonly string[]): string {
    const at = offset + source.slice(offset).search(/\r?\n|$/);
    return (
      source.slice(0, at) +
      lines.map((line) => this.#newline + line).join('') +
      (source.slice(at) || (lines.length > 0 ? this.#newline : ''))
    );
  }

  #columnOf(node: Node): number {
    return positionAt(this.#source, rangeOf(node)[0]).column - 1;
  }

  #splice(start: number, end: number, text: string): string {
    return this.#source.slice(0, start) + text + this.#source.slice(end);
  }
}

/** The offset just past an item's last character, before any blank line or comment that follows. */
export function endOf(source: string, item: unknown): number {
  if (isPair(item)) return endOf(source, item.value ?? item.key);
  if (isCollection(item) && !item.flow) return endOf(source, item.items.at(-1));
  const [start, end] = isNode(item) ? rangeOf(item) : [0, 0];
  return start + source.slice(start, end).trimEnd().length;
}

export function rangeOf({ range }: Node): [number, number] {
  return [range?.[0] ?? 0, range?.[1] ?? 0];
}

/** Whether a text needs no quotes, also in YAML 1.1, where `y` and `on` are true. */
function isPlain(text: string): boolean {
  return /^[a-z][\w+/=.-]*$/i.test(text) && parseYaml(text)[0]?.value === text;
}
