import { isAlias, isMap, isScalar, type Alias, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { BelayError, type Position } from './error.ts';
import type { ErrorCode } from './error-codes.ts';
import { entriesOf, isJsonObject, type Json } from './json.ts';
import { limits } from './limits.ts';
import { plainScalar } from './yaml-scalar.ts';

export interface RepeatedKey {
  readonly key: string;
  readonly position: Position;
}

/** A value with what it would cost to write out. */
interface Weighed {
  readonly value: Json;
  readonly values: number;
  readonly characters: number;
  readonly depth: number;
}

const standardTag = 'tag:yaml.org,2002:';

/** Turns the syntax trees of one text into JSON by kubectl's rules, within the limits on aliases. */
export class ValueReader {
  /** The node that each alias stands for. */
  readonly targets = new Map<Alias, ParsedNode>();
  readonly #locate: (offset: number) => Position;
  readonly #anchors = new Map<string, { node: ParsedNode; weighed?: Weighed }>();
  #repeatedKeys: RepeatedKey[] = [];
  #aliasedValues = 0;
  #aliasedCharacters = 0;

  constructor(locate: (offset: number) => Position) {
    this.#locate = locate;
  }

  document(root: ParsedNode | null): { value: Json; repeatedKeys: RepeatedKey[] } {
    this.#anchors.clear();
    this.#repeatedKeys = [];
    return { value: this.#read(root).value, repeatedKeys: this.#repeatedKeys };
  }

  #read(node: ParsedNode | null): Weighed {
    if (node === null) return leaf(null);
    if (isAlias(node)) return this.#expand(node);
    const anchor: { node: ParsedNode; weighed?: Weighed } = { node };
    if (node.anchor !== undefined) this.#anchors.set(node.anchor, anchor);
    if (isScalar(node)) anchor.weighed = leaf(this.#scalar(node));
    else if (isMap(node)) anchor.weighed = this.#map(node);
    else {
      const items = node.items.map((item) => this.#read(item));
      anchor.weighed = collection(
        items.map(({ value }) => value),
        items,
      );
    }
    if (anchor.weighed.depth > limits.depth) throw tooDeep(this.#locate(node.range[0]));
    return anchor.weighed;
  }

  #expand(alias: Alias.Parsed): Weighed {
    const anchor = this.#anchors.get(alias.source);
    if (anchor?.weighed === undefined) {
      const reason = anchor === undefined ? 'has no anchor before it' : 'is inside its own anchor';
      throw this.#error('InvalidYaml', alias, `the alias *${alias.source} ${reason}`);
    }
    this.targets.set(alias, anchor.node);
    this.#aliasedValues += anchor.weighed.values;
    this.#aliasedCharacters += anchor.weighed.characters;
    if (this.#aliasedValues > limits.aliasedValues || this.#aliasedCharacters > limits.aliasedCharacters) {
      const limit = `${limits.aliasedValues} values or ${limits.aliasedCharacters / 2 ** 20} MiB`;
      throw this.#error('LimitExceeded', alias, `aliases expand past the limit of ${limit}`);
    }
    return { ...anchor.weighed, value: structuredClone(anchor.weighed.value) };
  }

  #scalar(node: Scalar.Parsed): Json {
    const tag = node.tag?.replace(standardTag, '');
    if (tag === 'binary') return Buffer.from(node.source, 'base64').toString();
    const typed = tag === undefined ? node.type === 'PLAIN' : ['int', 'float', 'bool', 'null'].includes(tag);
    const value = typed ? plainScalar(node.source) : node.source;
    if (Number.isNaN(value)) {
      throw this.#error('InvalidYaml', node, `JSON cannot hold ${node.source}`, 'Put it in quotes.');
    }
    if (tag !== undefined && typed && typeof value === 'string') {
      throw this.#error('InvalidYaml', node, `this value is not a !!${tag}`);
    }
    return value;
  }

  /** As in kubectl, entries take effect in order, so a merge overrides the keys written above it. */
  #map(node: YAMLMap.Parsed): Weighed {
    const entries = new Map<string, Json>();
    const written = new Set<string>();
    const parts: Weighed[] = [];
    for (const pair of node.items) {
      const key = this.#key(pair.key);
      const part = this.#read(pair.value);
      parts.push({ ...part, characters: part.characters + key.length });
      if (key === '<<' && isScalar(pair.key) && pair.key.type === 'PLAIN') {
        for (const [name, value] of this.#merged(pair.key, part.value)) entries.set(name, value);
        continue;
      }
      if (written.has(key)) this.#repeatedKeys.push({ key, position: this.#locate(pair.key.range[0]) });
      written.add(key);
      entries.set(key, part.value);
    }
    return collection(Object.fromEntries(entries), parts);
  }

  #key(node: ParsedNode): string {
    const { value } = this.#read(node);
    if (typeof value !== 'object') return String(value);
    const remedy = isMap(node) ? 'Put quotes around a value that starts with {{.' : undefined;
    throw this.#error('InvalidYaml', node, 'a key must be text, a number or a boolean', remedy);
  }

  #merged(key: ParsedNode, value: Json): [string, Json][] {
    return (Array.isArray(value) ? value.toReversed() : [value]).flatMap((source) => {
      if (isJsonObject(source)) return entriesOf(source);
      throw this.#error('InvalidYaml', key, '<< needs a map or a list of maps');
    });
  }

  #error(code: ErrorCode, node: ParsedNode, reason: string, remedy?: string): BelayError {
    return new BelayError(code, reason, { position: this.#locate(node.range[0]), remedy });
  }
}

export function tooDeep(position: Position): BelayError {
  return new BelayError('LimitExceeded', `nested deeper than the limit of ${limits.depth} levels`, {
    position,
  });
}

function leaf(value: Json): Weighed {
  return { value, values: 1, characters: typeof value === 'string' ? value.length : 0, depth: 0 };
}

function collection(value: Json, parts: readonly Weighed[]): Weighed {
  return {
    value,
    values: parts.reduce((sum, part) => sum + part.values, 1),
    characters: parts.reduce((sum, part) => sum + part.characters, 0),
    depth: 1 + parts.reduce((deepest, part) => Math.max(deepest, part.depth), 0),
  };
}
