import { BelayError, limits } from '@belay/core';
import { endOfExpression } from './expr/tokens.ts';

/** A tag under one of these roots is meant for us, so it must resolve. Any other, such as Helm's, is text. */
const reserved = /^(item|steps|tasks|inputs|outputs|pod|workflow)\./;

/** Longer than any variable, so that a text full of braces is not looked up over and over. */
const longestName = 1000;

const longestExpression = 65_536;

type Replacer = (text: string, offset: number) => string | undefined;

export function isReserved(name: string): boolean {
  return reserved.test(name);
}

/**
 * Replaces each `{{name}}` that `lookup` knows, innermost first, and each `{{=source}}` that `evaluate` does.
 * A value is inserted as it is, and never searched for tags. It can complete a name only where the author
 * began one of ours, as in `{{workflow.parameters.{{inputs.parameters.key}}}}`.
 */
export function substitute(text: string, lookup: Replacer, evaluate: Replacer = () => undefined): string {
  if (!text.includes('{{')) return text;
  /** The text before each tag that is still open. */
  const outer: { before: string; ours: boolean }[] = [];
  let current = '';
  /** Whether the innermost open tag may be looked up. Undefined until another opens inside it. */
  let ours: boolean | undefined;
  let read = 0;
  let inserted = 0;
  const counted = (value: string | undefined): string | undefined => {
    inserted += value?.length ?? 0;
    if (inserted <= limits.bytes) return value;
    throw new BelayError('LimitExceeded', `tags expand past the limit of ${limits.bytes / 2 ** 20} MiB`, {
      remedy: 'Pass less data in parameters.',
    });
  };
  const lastClose = text.lastIndexOf('}}');
  for (const { 0: brace, index } of text.matchAll(/\{\{(?!\{)|\}\}/g)) {
    if (index < read) continue;
    current += text.slice(read, index);
    read = index + brace.length;
    const opensExpression = brace === '{{' && text[read] === '=' && read < lastClose;
    const length = opensExpression ? endOfExpression(text.slice(read + 1, read + longestExpression)) : -1;
    if (length >= 0) {
      const source = text.slice(read + 1, read + 1 + length);
      current += counted(evaluate(source, read + 1)) ?? `{{=${source}}}`;
      read += length + 3;
      continue;
    }
    if (brace === '{{') {
      outer.push({ before: current, ours: ours ?? isReserved(current.trimStart()) });
      current = '';
      ours = undefined;
      continue;
    }
    const enclosing = outer.pop();
    if (enclosing === undefined) {
      current += brace;
      continue;
    }
    const value =
      ours === false || current.length > longestName ? undefined : counted(lookup(current.trim(), index));
    current = enclosing.before + (value ?? `{{${current}}}`);
    ours = enclosing.ours;
  }
  return [...outer.map(({ before }) => before), current + text.slice(read)].join('{{');
}

/** The names of the tags in a text. A name that holds an inner tag keeps it, braces and all. */
export function tagsIn(text: string): string[] {
  const names: string[] = [];
  substitute(text, (name) => void names.push(name));
  return names;
}

/** The expression tags in a text, each with where its source starts. */
export function expressionsIn(text: string): { readonly source: string; readonly offset: number }[] {
  const found: { source: string; offset: number }[] = [];
  substitute(
    text,
    () => undefined,
    (source, offset) => void found.push({ source, offset }),
  );
  return found;
}
