// Whether a change of inputs can have reached the fields that a chart generates, such as the salted hash of a value.
import { entriesOf, listAt, objectAt, sameJson, stringifyJson, textAt } from '@belay/core';
import { apisOfDocument, documentsIn } from '../manifests/manifest.ts';
import { manifestOf, valuesOf, type Rendered } from '../records/revision.ts';

/**
 * True only if the templates of these kinds of object are unchanged, and name no value that has changed. A record
 * holds no subchart's templates, so for their objects it cannot be told.
 */
export function isUnaffected(kinds: ReadonlySet<string>, earlier: Rendered, fresh: Rendered): boolean {
  const hooks = listAt(fresh.body, 'hooks').map(
    (hook) => `# Source: ${textAt(hook, 'path')}\n${textAt(hook, 'manifest')}`,
  );
  const isOfSubchart = (document: string): boolean =>
    /^# Source: [^/]+\/charts\//.test(document) &&
    apisOfDocument(document).some(({ kind }) => kinds.has(kind));
  if ([...documentsIn(manifestOf(fresh)), ...hooks].some(isOfSubchart)) return false;

  const text = sourceOf(kinds, fresh);
  if (text === undefined || text !== sourceOf(kinds, earlier)) return false;
  if (
    /\.Files\b/.test(text) &&
    !sameJson(listAt(earlier.body, 'chart', 'files'), listAt(fresh.body, 'chart', 'files'))
  )
    return false;
  const changed = [valuesOf, ({ body }: Rendered) => objectAt(body, 'chart', 'values') ?? {}].flatMap(
    (read) => {
      const [before, after] = [read(earlier), read(fresh)];
      return entriesOf({ ...before, ...after }).flatMap(([key]) =>
        sameJson(before[key], after[key]) ? [] : key,
      );
    },
  );
  // `tpl` makes templates of values, which may name any other.
  const all = /\btpl\b/.test(text)
    ? text + stringifyJson([valuesOf(fresh), objectAt(fresh.body, 'chart', 'values')])
    : text;
  const words = new Set(all.match(/[\w-]+/g));
  return changed.length === 0 || !(/\.Values\b(?!\.)/.test(text) || changed.some((key) => words.has(key)));
}

/** The documents of those kinds, every line that sets a variable or a scope, and the helpers if any is called. */
function sourceOf(kinds: ReadonlySet<string>, { body }: Rendered): string | undefined {
  const templates = listAt(body, 'chart', 'templates').map((file) =>
    Buffer.from(textAt(file, 'data') ?? '', 'base64').toString(),
  );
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
