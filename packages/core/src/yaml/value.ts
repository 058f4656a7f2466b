import type { ErrorCode } from '../error-codes.ts';
import { BelayError, type Position } from '../error.ts';
import { entriesOf, isJsonObject, type Json } from '../json.ts';
import { limits } from '../limits.ts';
import { plainValue } from './plain-value.ts';
import type { Source } from './source.ts';
import { isMergeKey, type AliasNode, type MapNode, type ScalarNode, type YamlNode } from './tree.ts';

export interface RepeatedKey {
  readonly key: string;
  readonly position: Position;
}

const standardTag = /^!!(\w+)$|^!<tag:yaml\.org,2002:(\w+)>$/;

/** Turns the syntax trees of one text into JSON by kubectl's rules, within the limits on aliases. */
export class ValueReader {
  /** The node that each alias stands for. */
  readonly targets = new Map<AliasNode, YamlNode>();
  readonly #source: Source;
  readonly #anchors = new Map<string, YamlNode>();
  /** Anchored nodes that are being read, to which no alias may lead. */
  readonly #unfinished = new Set<YamlNode>();
  /** The outermost alias that is being expanded. An expansion reads its anchor's nodes again. */
  #expanding: AliasNode | undefined;
  #repeatedKeys: RepeatedKey[] = [];
  #aliasedValues = 0;
  #aliasedCharacters = 0;

  constructor(source: Source) {
    this.#source = source;
  }

  document(root: YamlNode): { value: Json; repeatedKeys: RepeatedKey[] } {
    this.#anchors.clear();
    this.#repeatedKeys = [];
    return { value: this.#read(root, 0), repeatedKeys: this.#repeatedKeys };
  }

  #read(node: YamlNode, depth: number): Json {
    if (this.#expanding !== undefined) this.#charge(this.#expanding, node);
    if (this.#expanding !== undefined || node.anchor === undefined) return this.#convert(node, depth);
    this.#anchors.set(node.anchor, node);
    this.#unfinished.add(node);
    const value = this.#convert(node, depth);
    this.#unfinished.delete(node);
    return value;
  }

  #convert(node: YamlNode, depth: number): Json {
    if (node.kind === 'alias') return this.#expand(node, depth);
    if (node.kind !== 'list' && node.kind !== 'map') return this.#scalar(node);
    if (depth >= limits.depth) throw this.#source.tooDeep((this.#expanding ?? node).start);
    return node.kind === 'map'
      ? this.#map(node, depth + 1)
      : node.items.map((item) => this.#read(item, depth + 1));
  }

  #expand(alias: AliasNode, depth: number): Json {
    const target = this.targets.get(alias) ?? this.#anchors.get(alias.name);
    // The name is not shown: it may be an unquoted password that starts with a star.
    if (target === undefined) {
      const remedy = 'Check its name, or put quotes around a value that starts with *.';
      throw this.#error('InvalidYaml', alias, 'this alias has no anchor before it', remedy);
    }
    if (this.#unfinished.has(target))
      throw this.#error('InvalidYaml', alias, 'this alias is inside its own anchor');
    if (target.kind === 'alias') throw this.#error('InvalidYaml', target, 'an alias cannot have an anchor');
    this.targets.set(alias, target);
    const outer = this.#expanding;
    this.#expanding = outer ?? alias;
    const value = this.#read(target, depth);
    this.#expanding = outer;
    return value;
  }

  #charge(alias: AliasNode, node: YamlNode): void {
    if (node.kind !== 'alias') this.#aliasedValues++;
    if ('text' in node) this.#aliasedCharacters += node.text.length;
    if (this.#aliasedValues <= limits.aliasedValues && this.#aliasedCharacters <= limits.aliasedCharacters)
      return;
    const limit = `${limits.aliasedValues} values or ${limits.aliasedCharacters / 2 ** 20} MiB`;
    throw this.#error('LimitExceeded', alias, `aliases expand past the limit of ${limit}`);
  }

  #scalar(node: ScalarNode): Json {
    const tag = node.tag?.replace(standardTag, '$1$2');
    if (tag === 'binary') return Buffer.from(node.text, 'base64').toString();
    const typed = tag === undefined ? node.kind === 'plain' : ['int', 'float', 'bool', 'null'].includes(tag);
    const value = typed ? plainValue(node.text) : node.text;
    if (Number.isNaN(value)) {
      throw this.#error('InvalidYaml', node, `JSON cannot hold ${node.text}`, 'Put it in quotes.');
    }
    if (tag !== undefined && typed && typeof value === 'string') {
      throw this.#error('InvalidYaml', node, `this value is not a !!${tag}`);
    }
    return value;
  }

  /** As in kubectl, entries take effect in order, so a merge overrides the keys written above it. */
  #map(node: MapNode, depth: number): Json {
    const entries: [string, Json][] = [];
    const written = new Set<string>();
    for (const pair of node.pairs) {
      const key = this.#key(pair.key, depth);
      const value = this.#read(pair.value, depth);
      if (isMergeKey(pair.key)) {
        for (const entry of this.#merged(pair.key, value)) entries.push(entry);
        continue;
      }
      if (written.has(key) && this.#expanding === undefined)
        this.#repeatedKeys.push({ key, position: this.#source.locate(pair.key.start) });
      written.add(key);
      entries.push([key, value]);
    }
    return Object.fromEntries(entries);
  }

  #key(node: YamlNode, depth: number): string {
    const value = this.#read(node, depth);
    if (typeof value !== 'object') return String(value);
    const remedy = node.kind === 'map' ? 'Put quotes around a value that starts with {{.' : undefined;
    throw this.#error('InvalidYaml', node, 'a key must be text, a number or a boolean', remedy);
  }

  #merged(key: YamlNode, value: Json): [string, Json][] {
    return (Array.isArray(value) ? value.toReversed() : [value]).flatMap((source) => {
      if (isJsonObject(source)) return entriesOf(source);
      throw this.#error('InvalidYaml', key, '<< needs a map or a list of maps');
    });
  }

  #error(code: ErrorCode, node: YamlNode, reason: string, remedy?: string): BelayError {
    return new BelayError(code, reason, { position: this.#source.locate(node.start), remedy });
  }
}
