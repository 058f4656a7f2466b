// Whether a change of inputs can have reached the fields that a chart generates, such as the salted hash of a value.
import { sameJson, stringifyJson, type Json, type JsonObject } from '@belay/core';
import { apisOfDocument, documentsIn } from '../manifests/manifest.ts';
import type { ReleaseRecord } from '../records/revision.ts';

/**
 * True only if the templates of these kinds of object are unchanged, and name no value that has changed. A record
 * holds no subchart's templates, so for their objects it cannot be told.
 */
export function isUnaffected(
  kinds: ReadonlySet<string>,
  earlier: ReleaseRecord,
  fresh: ReleaseRecord,
): boolean {
  const hooks = (fresh.fields.hooks ?? []).map(({ path, manifest }) => `# Source: ${path}\n${manifest}`);
  const isOfSubchart = (document: string): boolean =>
    /^# Source: [^/]+\/charts\//.test(document) &&
    apisOfDocument(document).some(({ kind }) => kinds.has(kind));
  if ([...documentsIn(fresh.manifest), ...hooks].some(isOfSubchart)) return false;

  const text = sourceOf(kinds, fresh);
  if (text === undefined || text !== sourceOf(kinds, earlier)) return false;
  const filesOf = ({ fields }: ReleaseRecord): Json => fields.chart?.files ?? [];
  if (/\.Files\b/.test(text) && !sameJson(filesOf(earlier), filesOf(fresh))) return false;
  const changedKeys = (before: JsonObject, after: JsonObject): string[] =>
    Object.keys({ ...before, ...after }).filter((key) => !sameJson(before[key], after[key]));
  const changed = [
    ...changedKeys(earlier.values, fresh.values),
    ...changedKeys(earlier.defaults, fresh.defaults),
  ];
  // `tpl` makes templates of values, which may name any other.
  const all = /\btpl\b/.test(text) ? text + stringifyJson([fresh.values, fresh.defaults]) : text;
  const words = new Set(all.match(/[\w-]+/g));
  return changed.length === 0 || !(/\.Values\b(?!\.)/.test(text) || changed.some((key) => words.has(key)));
}

/** The documents of those kinds, every line that sets a variable or a scope, and the helpers if any is called. */
function sourceOf(kinds: ReadonlySet<string>, record: ReleaseRecord): string | undefined {
  const templates = record.chartTexts('templates');
  const isOfKind = (text: string): boolean =>
    [...kinds].some((kind) => new RegExp(`kind"?: *"?${kind}\\b`).test(text));
  const own = templates
    .filter(isOfKind)
    .flatMap((text) => [
      ...documentsIn(text).filter(isOfKind),
      ...(text.match(/^.*\{\{-? *(\$\w+.*=|with |range ).*$/gm) ?? []),
    ])
    .join('\n');
  if (own === '') return undefined;
  const helpers = /\b(include|template) /.test(own) ? templates.filter((text) => /\bdefine /.test(text)) : [];
  return [own, ...helpers].join('\n');
}
