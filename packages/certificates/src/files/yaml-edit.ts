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
  isScalar,
  isSeq,
  parseAllDocuments,
  type Document,
  type Node,
  type Pair,
} from 'yaml';
import { refusal } from '../errors.ts';
import { rangeOf, SourceEditor, type NodePosition } from './yaml-source.ts';

export interface TextEdit {
  readonly path: FieldPath;
  readonly text: string;
  /** A sibling key that is renamed to the last key of `path`. */
  readonly replaces?: string | undefined;
}

/**
 * The source with each text at its path: in the last document that has the path, or else in the first. Throws
 * unless the result reads as the source does but for these texts. `file` names it in errors.
 */
export function withTexts(source: string, edits: readonly TextEdit[], file: string): string {
  if (/\r(?!\n)/.test(source))
    throw refusal(file, 'it has lines that end in CR alone', 'Save it with LF or CRLF.');
  const byteOrderMark = source.startsWith('\uFEFF') ? '\uFEFF' : '';
  let text = source.slice(byteOrderMark.length);
  const wanted = parseDocuments(text, file);
  const placed = edits.map((edit) => {
    const found = wanted.findLastIndex((value) => valueAt(value, ...edit.path) !== undefined);
    const index = Math.max(found, 0);
    wanted[index] = withText(wanted[index], edit);
    return { edit, index, isAliased: isAlias(locate(text, index, edit.path, file).node) };
  });
  // Anchors go first, since an alias that is to follow its anchor then needs no edit.
  for (const { edit, index } of placed.toSorted((a, b) => Number(a.isAliased) - Number(b.isAliased))) {
    if (valueAt(parseDocuments(text, file)[index], ...edit.path) !== edit.text)
      text = spliced(text, index, edit, file);
  }
  if (sameJson(parseDocuments(text, file), wanted)) return byteOrderMark + text;
  throw refusal(
    file,
    `${edits.map(({ path }) => path.join('.')).join(', ')} cannot be set without changing another value`,
    'Write them out in full, without anchors, merge keys or tags.',
  );
}

/** The value of each document that has one. */
export function parseDocuments(source: string, file: string): Json[] {
  try {
    return parseYaml(source).map(({ value }) => value);
  } catch (error) {
    throw BelayError.from(error).about(file);
  }
}

/** A copy of the value with the edit made. */
export function withText(value: Json | undefined, { path: [key, ...path], text, replaces }: TextEdit): Json {
  if (key === undefined) return text;
  const inner = withText(valueAt(value, key), { path, text, replaces });
  if (Array.isArray(value) && typeof key === 'number') return value.with(key, inner);
  const dropped = path.length === 0 && replaces !== undefined ? { [replaces]: undefined } : {};
  return { ...(isJsonObject(value) ? value : {}), ...dropped, [key]: inner };
}

function locate(source: string, index: number, path: FieldPath, file: string): NodePosition {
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

function descend(document: Document, position: NodePosition): NodePosition {
  const [key, ...missing] = position.missing;
  if (key === undefined) return position;
  const node = isAlias(position.node) ? position.node.resolve(document) : position.node;
  const pair = isMap(node) ? node.items.findLast((item) => keyOf(item) === key) : undefined;
  const next: unknown = isSeq(node) && typeof key === 'number' ? node.items[key] : pair?.value;
  if (!isNode(next)) return { ...position, node };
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
  const position = locate(source, index, path, file);
  const { node, missing } = position;
  const editor = new SourceEditor(source, text);
  if (node === undefined) return editor.append(missing);
  if (missing.length > 0 && isMap(node)) return editor.insert(node, missing);
  if (!isCollection(node) && (missing.length === 0 || isNull(node))) return editor.replace(node, position);
  throw refusal(file, `there is no place for a text at ${path.join('.')}`, 'Check that path in the plan.');
}

function keyOf({ key }: Pair): string | undefined {
  return isScalar(key) ? String(key.value) : undefined;
}

function isNull(node: Node): boolean {
  return isScalar(node) && node.value === null;
}
