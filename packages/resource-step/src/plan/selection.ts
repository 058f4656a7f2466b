import { BelayError, type FieldPath } from '@belay/core';
import type { Action } from '../step.ts';
import type { Flags } from './flag-table.ts';
import type { CommandLine, Positional } from './flags.ts';
import type { Validation } from './validation.ts';

/** One object as the user names it, before discovery has said what its kind is. */
export interface Reference {
  /** A manifest's kind, or a type as kubectl takes it. */
  readonly type: { readonly apiVersion: string; readonly kind: string } | string;
  readonly name: string;
  readonly namespace?: string | undefined;
}

/** Objects by name, or all those of some types that the selectors let through. */
export type Selection =
  | { readonly by: 'name'; readonly references: readonly Reference[] }
  | { readonly by: 'query'; readonly types: string };

/** The flag, if any, that asks for objects without naming them. */
export function queryFlagIn(flags: Flags): string | undefined {
  if (flags.labelSelector !== undefined) return '--selector';
  if (flags.fieldSelector !== undefined) return '--field-selector';
  if (flags.all) return '--all';
  return flags.allNamespaces ? '--all-namespaces' : undefined;
}

/** What `TYPE`, `TYPE NAME...` or `TYPE/NAME...` selects. */
export function readSelection(
  { flags, words }: CommandLine,
  action: Action,
  check: Validation,
): Selection | undefined {
  const refuse = (path: FieldPath, reason: string, remedy: string): undefined =>
    check.refuse(path, new BelayError('InvalidFlag', reason, { remedy }));
  const [first, ...rest] = words;
  if (first === undefined)
    return refuse(['flags'], 'the flags name no object', 'Add TYPE NAME or TYPE/NAME.');

  const paired = first.text.includes('/');
  const malformed = words.find((word) => !(paired ? pair : word === first ? typeList : name).test(word.text));
  if (malformed !== undefined) {
    return refuse(
      ['flags', malformed.index],
      `'${malformed.text}' is not ${paired ? 'TYPE/NAME' : malformed === first ? 'a type' : 'a name'}`,
      'Write TYPE NAME... or TYPE/NAME..., one word an item, and check for an empty parameter.',
    );
  }

  const queryFlag = queryFlagIn(flags);
  if (paired || rest.length > 0) {
    if (queryFlag === undefined)
      return { by: 'name', references: paired ? words.map(fromPair) : product(first, rest) };
    return refuse(['flags'], `${queryFlag} cannot be combined with a name`, 'Remove one of them.');
  }
  const explicit = queryFlag !== undefined && queryFlag !== '--all-namespaces';
  if (action !== 'get' && !explicit) {
    const remedy = action === 'delete' ? 'Add a name, --selector or --all.' : 'Add a name.';
    return refuse(['flags', first.index], `no name was given for '${first.text}'`, remedy);
  }
  if (flags.subresource === undefined) return { by: 'query', types: first.text };
  return refuse(['flags'], '--subresource needs the name of an object', 'Add one.');
}

const typeList = /^[^\s/,]+(,[^\s/,]+)*$/;
const name = /^\s*[^\s/][^/]*$/;
const pair = /^[^\s/,]+\/\s*[^\s/][^/]*$/;

function fromPair({ text }: Positional): Reference {
  const slash = text.indexOf('/');
  return { type: text.slice(0, slash), name: text.slice(slash + 1) };
}

function product(types: Positional, names: readonly Positional[]): Reference[] {
  return types.text.split(',').flatMap((type) => names.map(({ text }) => ({ type, name: text })));
}
