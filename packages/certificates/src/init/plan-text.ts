// Puts the certificate sections in a plan's text. Every other byte stays. Pure.
import { entriesOf, objectAt, parseJson, sameJson, stringifyJson, type JsonObject } from '@belay/core';
import { Document, isMap, isNode, isScalar, parseAllDocuments, visit, type Pair, type YAMLMap } from 'yaml';
import { refusal } from '../errors.ts';
import { parseDocuments } from '../files/yaml-edit.ts';
import { endOf, rangeOf } from '../files/yaml-source.ts';
import { sectionNames, type Sections } from './discovery.ts';

export const emptyPlan = 'apiVersion: belay/v1\nkind: UpgradePlan\n';

/** A section that the plan has is replaced where it stands, and the others go at its end. */
export function withSections(source: string, sections: Sections, file: string): string {
  const byteOrderMark = source.startsWith('\uFEFF') ? '\uFEFF' : '';
  const newline = source.includes('\r\n') ? '\r\n' : '\n';
  const wanted = objectAt(parseJson(JSON.stringify(sections))) ?? {};
  let text = source.slice(byteOrderMark.length);
  const [before] = parseDocuments(text, file);
  const expected = { ...objectAt(before) };
  for (const name of sectionNames) {
    const value = wanted[name];
    if (value === undefined && expected[name] === undefined) continue;
    // An empty section stands for none, which saves cutting an entry out of a flow map.
    expected[name] = value ?? null;
    text = withEntry(text, { [name]: value ?? null }, newline, file);
  }
  if (sameJson(parseDocuments(text, file), [expected])) return byteOrderMark + text;
  throw cannotEdit(file);
}

function withEntry(text: string, entry: JsonObject, newline: string, file: string): string {
  const root = parseAllDocuments(text)
    .map(({ contents }) => contents)
    .find((contents) => isMap(contents));
  if (!isMap(root) || /\r(?!\n)/.test(text)) throw cannotEdit(file);
  const old = root.items.find(({ key }) => isScalar(key) && entry[String(key.value)] !== undefined);
  const start = startOf(old ?? root.items[0], root);
  const lead = text.slice(text.lastIndexOf('\n', start) + 1, start);
  const indent = /^\s*$/.test(lead) ? lead : '';
  const written = (root.flow ? asJson(entry) : asYaml(entry)).replaceAll('\n', newline + indent);
  if (old) return text.slice(0, start) + written + text.slice(endOf(text, old));
  const end = endOf(text, root.items.at(-1));
  if (root.flow) return `${text.slice(0, end)},${newline}${indent}${written}${text.slice(end)}`;
  // Comments that are indented under the last entry belong to it.
  const rest = new RegExp(String.raw`^.*(?:\r?\n${indent}[ \t]+#.*)*`).exec(text.slice(end))?.[0] ?? '';
  const at = end + rest.length;
  return `${text.slice(0, at)}${newline}${indent}${written}${text.slice(at) || newline}`;
}

function startOf(pair: Pair | undefined, root: YAMLMap): number {
  return rangeOf(isNode(pair?.key) ? pair.key : root)[0];
}

function asJson(entry: JsonObject): string {
  return entriesOf(entry)
    .map(([key, value]) => `${JSON.stringify(key)}: ${stringifyJson(value, 2)}`)
    .join();
}

/** Lists of words, and the short entries that say where something is kept, go on one line each. */
function asYaml(entry: JsonObject): string {
  const document = new Document(entry, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Map: (_, map, path) => void (map.flow = path.length > 2 && !map.has('name') && !map.has('verifiers')),
    Seq: (_, list) => void (list.flow = list.items.every(isScalar)),
  });
  return document.toString({ lineWidth: 0 }).trimEnd();
}

function cannotEdit(file: string): Error {
  const remedy =
    'Write it as standard YAML or JSON, with LF or CRLF, and no anchor in the certificate sections.';
  return refusal(file, 'Belay cannot add to this plan without changing something else', remedy);
}
