import { entriesOf, isJsonObject, objectAt, type Json, type JsonObject } from '@belay/core';
import { decompressNodes } from '@belay/workflow';

/** Argo's `fields`: the dotted paths to keep or, after a leading `-`, to leave out. Paths pass through lists. */
export class FieldMask {
  readonly #paths: readonly (readonly string[])[] | undefined;
  readonly #excludes: boolean;

  /** `prefix` is the path from the whole response to one object, such as `items.`. */
  constructor(text = '', prefix = '') {
    this.#excludes = text.startsWith('-');
    const paths = text
      .replace(/^-/, '')
      .split(',')
      .map((path) => `${path.trim()}.`);
    const isWhole =
      text === '' || (!this.#excludes && prefix !== '' && paths.some((path) => prefix.startsWith(path)));
    this.#paths = isWhole
      ? undefined
      : paths
          .filter((path) => path.startsWith(prefix))
          .map((path) => path.slice(prefix.length, -1).split('.'));
  }

  /** Decompresses a Workflow's nodes only if they are among the fields to keep. */
  async apply(object: JsonObject): Promise<JsonObject> {
    const wantsNodes = objectAt(this.#select({ status: { nodes: {} } }), 'status', 'nodes') !== undefined;
    return objectAt(this.#select(wantsNodes ? await decompressNodes(object) : object)) ?? {};
  }

  #select(value: Json, paths = this.#paths): Json {
    if (paths === undefined) return value;
    if (Array.isArray(value)) return value.map((item) => this.#select(item, paths));
    if (!isJsonObject(value)) return value;
    const entries = entriesOf(value).flatMap(([key, item]): [string, Json][] => {
      const below = paths.filter(([first]) => first === key).map((path) => path.slice(1));
      if (below.length === 0) return this.#excludes ? [[key, item]] : [];
      if (below.some((path) => path.length === 0)) return this.#excludes ? [] : [[key, item]];
      return [[key, this.#select(item, below)]];
    });
    return Object.fromEntries(entries);
  }
}
