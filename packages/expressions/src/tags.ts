import { BelayError, limits } from '@belay/core';

/** A tag under one of these roots is meant for us, so it must resolve. Any other, such as Helm's, is text. */
const reserved = /^(item|steps|tasks|inputs|outputs|pod|workflow)\./;

/** Longer than any variable, so that a text full of braces is not looked up over and over. */
const longestName = 1000;

export function isReserved(name: string): boolean {
  return reserved.test(name);
}

/**
 * Replaces each `{{name}}` that `lookup` knows, innermost first, and leaves the others as written.
 * A value is inserted as it is, and never searched for tags. It can complete a name only where the author
 * began one of ours, as in `{{workflow.parameters.{{inputs.parameters.key}}}}`.
 */
export function substitute(text: string, lookup: (name: string) => string | undefined): string {
  if (!text.includes('{{')) return text;
  /** The text before each tag that is still open. */
  const outer: { before: string; ours: boolean }[] = [];
  let current = '';
  /** Whether the innermost open tag may be looked up. Undefined until another opens inside it. */
  let ours: boolean | undefined;
  let read = 0;
  let inserted = 0;
  for (const { 0: brace, index } of text.matchAll(/\{\{(?!\{)|\}\}/g)) {
    current += text.slice(read, index);
    read = index + brace.length;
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
    const value = ours === false || current.length > longestName ? undefined : lookup(current.trim());
    inserted += value?.length ?? 0;
    if (inserted > limits.bytes) {
      throw new BelayError('LimitExceeded', `tags expand past the limit of ${limits.bytes / 2 ** 20} MiB`, {
        remedy: 'Pass less data in parameters.',
      });
    }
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

export function holdsExpression(text: string): boolean {
  const start = text.indexOf('{{=');
  return start !== -1 && text.includes('}}', start);
}
