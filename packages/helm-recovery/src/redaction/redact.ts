// Makes Helm's errors fit for a log: they say which object and which field, and hold no value.
import { metadataOf, textsIn, type JsonObject } from '@belay/core';
import { apiOf } from '../manifests/manifest.ts';
import { objectsOf } from '../records/contents.ts';
import type { ReleaseId } from '../records/history.ts';
import type { ReleaseRecord } from '../records/revision.ts';
import { escapedFormsFinder } from './escaped.ts';
import {
  contentsOfSecret,
  encodingsOf,
  hidden,
  hideAll,
  isSecret,
  spansOf,
  type Span,
} from './secret-values.ts';

const quotedName = String.raw`\\?"[^"\s]{1,253}\\?"`;
const fieldPath = String.raw`\.?[A-Za-z_][\w-]*(?:\.[\w/-]+|\[[^\]\s]*\])*`;
const fieldProblem =
  'Invalid value|Required value|Unsupported value|Duplicate value|Forbidden|Not found|Too long|Too many';

/** The parts of an error in which Helm and Kubernetes name things or use their own words, and never a value. */
const alwaysShown = [
  // Objects, kinds and users
  String.raw`[\w.-]+ ${quotedName} (?:is invalid|is forbidden|already exists|not found|in namespace \\?"[\w-]*\\?")`,
  String.raw`cannot patch ${quotedName} with kind \w+`,
  String.raw`no \w+ with the name ${quotedName} found`,
  String.raw`for name: ${quotedName} namespace: \\?"[\w-]*\\?"`,
  String.raw`no matches for kind ${quotedName} in version ${quotedName}`,
  String.raw`(?:[\w.-]*/[\w.:-]+,? \(?)?[\w.-]*/v\w+, (?:Kind|Resource)=\w+`,
  String.raw`resource (?:not ready, name: [\w.:-]+, kind: \w+|\w+/[\w-]*/[\w.:-]+)`,
  String.raw`(?:namespace=[\w-]*, )?name=[\w.:-]+, kind=\w+`,
  String.raw`\b(?:[Jj]ob|[Pp]od) [\w.-]+ failed`,
  String.raw`\w+ in version ${quotedName} cannot be handled as a \w+`,
  String.raw`(?:webhook|ValidatingAdmissionPolicy|conflicts? with) \\?["'][\w.-]+\\?["']`,
  String.raw`User ${quotedName} cannot \w+ resource ${quotedName} in API group \\?"[\w.-]*\\?"(?: in the namespace ${quotedName})?`,
  String.raw`(?:missing )?key ${quotedName}(?:: must be set to| must equal) ${quotedName}(?:: current value is ${quotedName})?`,
  // Fields and templates
  String.raw`${fieldPath}: (?:${fieldProblem}|field not declared|expected \w+)`,
  String.raw`(?:unknown|duplicate|missing required) field ${quotedName}`,
  String.raw`(?:ValidationError\(|Go struct field )${fieldPath}`,
  String.raw`(?<=\bat <)[^>"]+(?=>)`,
  String.raw`(?<=(?:using [\w./-]+: |^- ))\.(?:spec|metadata|data|rules|webhooks)\S*`,
  String.raw`(?<=^- )at '[^']*':`,
  String.raw`[\w./-]*/templates/[\w./-]+`,
  // Fixed phrases of Helm and Kubernetes
  String.raw`supported values: (?:\\?"[\w./ -]*\\?"(?:, )?)+`,
  'field is immutable|invalid ownership metadata|(?:label|annotation) validation error|execution error',
  String.raw`exists and cannot be imported into the current release|(?:pre|post)-(?:install|upgrade|rollback)`,
  'failed to (?:create|delete|replace|parse)(?: resource)?|server-side apply failed|denied the request',
].map((pattern) => new RegExp(`(?<![\\w.-])(?:${pattern})`, 'gm'));

/** Longer errors only repeat themselves, and the patterns above are not meant for megabytes. */
const longest = 20_000;

/**
 * Helm's error without these values. It quotes whole objects, and a chart may make up secrets that no input
 * holds. `names` show wherever they stand, even if a value is part of one.
 */
export function redact(error: string, values: Iterable<string>, names: Iterable<string> = []): string {
  const quoted = withoutQuotedObjects(error);
  const head = quoted.slice(0, longest);
  const shown: Span[] = [
    ...spansOf(head, names),
    ...valueKeysIn(head),
    ...alwaysShown.flatMap((pattern) =>
      [...head.matchAll(pattern)].map(({ index, 0: { length } }) => ({ start: index, end: index + length })),
    ),
  ];
  const text = hideAll(quoted, [...encodingsOf(values), ...escapedFormsFinder(values)(quoted)], shown)
    .replace(/(:\/\/)[^/\s"@]*@/g, `$1${hidden}@`)
    .replace(/(:\/\/[^\s"?]*\?)[^\s"]+/g, `$1${hidden}`)
    // These errors quote a piece of a value that Helm parsed as YAML or as a template.
    .replace(/(?<=unknown anchor ')[^']*/g, hidden)
    .replace(/(?<=\btpl\b[^]*(?:function|variable|unexpected|syntax:) ")[^"]*/g, hidden)
    .replace(/(failed parsing --set\S* data)[^]*/, '$1')
    .replace(/(?:map\[(?!string\])|\{\\*"|, error found in #|&value\.).*/g, ` ${hidden}`);
  return /secret/i.test(text)
    ? text.replace(/(Invalid value|Unsupported value): "(?:[^"\\]|\\.)*"/g, `$1: ${hidden}`)
    : text;
}

/** Each key of a path such as `auth.password` in a chart's own complaint. A value that is a whole path stays hidden. */
function valueKeysIn(error: string): Span[] {
  if (!error.includes('execution error at')) return [];
  return [...error.matchAll(/(?<=[\s`'(])\.?[A-Za-z]+(?:\.[A-Za-z]+)+(?=[\s`',)]|\.?$)/g)].flatMap(
    ({ index, 0: path }) =>
      [...path.matchAll(/\w+/g)].map((key) => ({
        start: index + key.index,
        end: index + key.index + key[0].length,
      })),
  );
}

/** The API server quotes a refused patch or field whole, and gives the reason after it. */
function withoutQuotedObjects(error: string): string {
  let result = '';
  let read = 0;
  for (const { index, 0: opening } of error.matchAll(/Invalid value: (?="(?:\{|map\[)|[\w.*&[\]]*\{|\[)/g)) {
    const start = index + opening.length;
    const end = start < read ? undefined : endOfValue(error, start);
    if (end === undefined) continue;
    result += error.slice(read, start) + hidden;
    read = end;
  }
  return result + error.slice(read);
}

/** Where a quoted value ends, in JSON or in Go's syntax: at the first colon outside all quotes and brackets. */
function endOfValue(text: string, start: number): number | undefined {
  let depth = 0;
  let inString = false;
  for (let offset = start; offset < text.length; offset++) {
    const character = text.charAt(offset);
    if (character === '\\') offset++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if ('{['.includes(character)) depth++;
    else if ('}]'.includes(character)) depth--;
    else if (character === ':' && depth === 0) return offset;
  }
  return undefined;
}

/** An error without the values and the Secrets of these records, but with the names of their objects. */
export function redactFor(
  error: string,
  { name, namespace }: ReleaseId,
  records: readonly (ReleaseRecord | undefined)[],
  given: readonly string[] = [],
): string {
  const objects = records.flatMap(objectsOf);
  const secrets = new Set(objects.filter(isSecret).flatMap(contentsOfSecret));
  const namesOf = (object: JsonObject): string[] => {
    const [{ apiVersion, kind }, metadata] = [apiOf(object), metadataOf(object)];
    return [apiVersion, kind, metadata.name ?? '', metadata.namespace ?? ''];
  };
  const names = objects.flatMap(namesOf).filter((word) => !secrets.has(word));
  const values = [...given, ...records.flatMap((record) => textsIn(record?.values)), ...secrets];
  return redact(error, values, new Set([name, namespace, ...names]));
}
