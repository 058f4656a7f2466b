// The problems of the tags and expressions in one text.
import {
  errorAt,
  nearestNames,
  positionAt,
  problemFrom,
  warningAt,
  type FieldPath,
  type Problem,
} from '@belay/core';
import { expressionsIn, inspectExpression, isReserved, tagsIn } from '@belay/expressions';
import type { KnownVariables } from './known-variables.ts';

/** Whether substitution may still change a text, so that it can only be parsed just before it is used. */
export function hasTags(text: string): boolean {
  const isOurs = (tag: string): boolean =>
    isReserved(tag) || /^(item$|retries$|lastRetry\.|node\.)/.test(tag);
  return expressionsIn(text).length > 0 || tagsIn(text).some(isOurs);
}

/** Where a text is, and what it may name. */
export interface TextContext {
  readonly path: FieldPath;
  readonly known: KnownVariables;
  suggest(typed: string, names: () => Iterable<string>): string;
}

export function* tagProblems(text: string, context: TextContext): Generator<Problem> {
  const { path, known } = context;
  for (const { source, offset } of expressionsIn(text).slice(0, 1000))
    yield* expressionProblems(source, context, positionAt(text, offset));
  // A name that is itself made from a tag is known only when the workflow runs.
  const unknown = [...new Set(tagsIn(text))].filter(
    (tag) => isReserved(tag) && !tag.includes('{{') && !known.has(tag),
  );
  for (const tag of unknown.slice(0, 20)) {
    const why = known.explain?.(tag) ?? explainGenerally(tag);
    const hint = why ? `: ${why}` : context.suggest(tag, () => candidatesFor(tag, known)) || remedyFor(tag);
    const within = positionAt(text, offsetOf(tag, text));
    const problemAt = known.mayBeUnread ? warningAt : errorAt;
    yield { ...problemAt(path, `failed to resolve {{${tag}}}${hint}`), within };
  }
}

/** An unknown variable is only a warning: the text may be meant for a workflow that this one creates. */
export function expressionProblems(
  source: string,
  context: TextContext,
  start = { line: 1, column: 1 },
): Problem[] {
  const { path, known } = context;
  const isKnown = (parts: readonly string[]): boolean =>
    parts.some((_, index) => known.has(parts.slice(0, index + 1).join('.'))) ||
    /^(workflow|inputs|steps|tasks)(\.(parameters|outputs|outputs\.parameters))?$/.test(parts.join('.')) ||
    [...known.names()].some((name) => name.startsWith(`${parts.join('.')}.`));
  try {
    const unknown = inspectExpression(source).find(
      (variable) => !variable.guarded && !isKnown(variable.path),
    );
    if (unknown === undefined) return [];
    const name = unknown.path.join('.');
    const hint = [...known.names()].some((other) => other.startsWith(`${name}-`))
      ? ". Write a name that has a '-' as ['a-b']."
      : context.suggest(name, () => candidatesFor(name, known));
    const message = `the expression names ${name}, which has no value here${hint}`;
    return [{ ...warningAt(path, message), within: start }];
  } catch (error) {
    const { within: { line, column } = { line: 1, column: 1 }, ...problem } = problemFrom(path, error);
    const within = { line: start.line + line - 1, column: line === 1 ? start.column + column - 1 : column };
    return [{ ...problem, within }];
  }
}

/** The offset of the name where it is a whole tag, rather than plain text or the start of a longer name. */
function offsetOf(tag: string, text: string): number {
  for (const { 0: opening, 1: name = '', index } of text.matchAll(/\{\{([^{}]*)\}\}/g)) {
    if (name.trim() === tag) return index + opening.indexOf(tag);
  }
  return 0;
}

/** A long shared root makes any two names look alike, so only what follows it counts. */
function candidatesFor(tag: string, known: KnownVariables): string[] {
  const names = [...known.names()];
  const root = tag.slice(0, tag.lastIndexOf('.') + 1);
  const siblings = names.flatMap((name) => (name.startsWith(root) ? [name.slice(root.length)] : []));
  if (siblings.length === 0) return names;
  return nearestNames(tag.slice(root.length), siblings).map((sibling) => root + sibling);
}

function explainGenerally(tag: string): string | undefined {
  if (tag === 'pod.name') return 'only a template that can have a pod has it.';
  return /^(steps|tasks)\.[^.]+\.ip$/.test(tag) ? 'only a daemon has it.' : undefined;
}

function remedyFor(tag: string): string {
  if (tag.startsWith('workflow.parameters.'))
    return '. Add it to spec.arguments.parameters, or pass it with -p.';
  return tag.startsWith('inputs.parameters.') ? ". Add it to this template's inputs." : '';
}
