import { isJsonObject, nearestNames, problemFrom, type FieldPath, type Position } from '@belay/core';
import { expressionsIn, inspectExpression, isReserved, tagsIn } from '@belay/expressions';
import type { KnownVariables } from './known-variables.ts';
import type { ProblemList } from './problem-list.ts';

/** Whether substitution may still change a text, so that it can only be parsed just before it is used. */
export function hasTags(text: string): boolean {
  return (
    expressionsIn(text).length > 0 ||
    tagsIn(text).some((tag) => isReserved(tag) || /^(item$|retries$|lastRetry\.|node\.)/.test(tag))
  );
}

export function checkTags(
  problems: ProblemList,
  path: FieldPath,
  text: string | undefined,
  known: KnownVariables,
): void {
  if (text === undefined) return;
  for (const { source, offset } of expressionsIn(text).slice(0, 1000))
    inspect(problems, { path, source, start: positionIn(text, offset) }, known);
  // A name that is itself made from a tag is known only when the workflow runs.
  const unknown = [...new Set(tagsIn(text))].filter(
    (tag) => isReserved(tag) && !tag.includes('{{') && !known.has(tag),
  );
  for (const tag of unknown.slice(0, 20)) {
    const why = known.explain?.(tag) ?? explainGenerally(tag);
    const hint = why ? `: ${why}` : problems.suggest(tag, () => candidatesFor(tag, known)) || remedyFor(tag);
    const within = positionIn(text, offsetOf(tag, text));
    problems.all.push({
      severity: 'error',
      path,
      message: `failed to resolve {{${tag}}}${hint}`,
      within,
    });
  }
}

/** Checks the tags of every text in a tree of settings. */
export function checkAllTags(
  problems: ProblemList,
  path: FieldPath,
  value: unknown,
  known: KnownVariables,
): void {
  if (typeof value === 'string') checkTags(problems, path, value, known);
  if (Array.isArray(value))
    value.forEach((item, index) => checkAllTags(problems, [...path, index], item, known));
  for (const [key, item] of isJsonObject(value) ? Object.entries(value) : []) {
    const isFilled =
      /^(labels|annotations|nodeSelector)$/.test(String(path.at(-1))) && !path.includes('helm');
    if (isFilled) checkTags(problems, [...path, key], key, known);
    else if (hasTags(key)) problems.error([...path, key], 'a tag is not filled in a key. Write the key out.');
    checkAllTags(problems, [...path, key], item, known);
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
  if (/^(steps|tasks)\.[^.]+\.ip$/.test(tag)) return 'only a daemon has it.';
  return tag.includes('outputs.artifacts.') ? 'output artifacts are not supported by Belay.' : undefined;
}

function remedyFor(tag: string): string {
  if (tag.startsWith('workflow.parameters.'))
    return '. Add it to spec.arguments.parameters, or pass it with -p.';
  return tag.startsWith('inputs.parameters.') ? ". Add it to this template's inputs." : '';
}

function positionIn(text: string, offset: number): Position {
  const lines = text.slice(0, offset).split('\n');
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}

/** For a field that is an expression. One that holds tags can be parsed only once they are filled. */
export function checkExpression(
  problems: ProblemList,
  path: FieldPath,
  source: string,
  known: KnownVariables,
): void {
  if (hasTags(source)) checkTags(problems, path, source, known);
  else inspect(problems, { path, source, start: { line: 1, column: 1 } }, known);
}

/** A variable that is not there is only a warning: the text may be meant for a workflow that this one creates. */
function inspect(
  problems: ProblemList,
  { path, source, start }: { path: FieldPath; source: string; start: Position },
  known: KnownVariables,
): void {
  const isKnown = (parts: readonly string[]): boolean =>
    parts.some((_, index) => known.has(parts.slice(0, index + 1).join('.'))) ||
    /^(workflow|inputs|steps|tasks)(\.(parameters|outputs|outputs\.parameters))?$/.test(parts.join('.')) ||
    [...known.names()].some((name) => name.startsWith(`${parts.join('.')}.`));
  try {
    const name = inspectExpression(source)
      .find((variable) => !variable.guarded && !isKnown(variable.path))
      ?.path.join('.');
    if (name === undefined) return;
    const isHyphenated = [...known.names()].some((other) => other.startsWith(`${name}-`));
    const hint = isHyphenated
      ? ". Write a name that has a '-' as ['a-b']."
      : problems.suggest(name, () => candidatesFor(name, known));
    problems.all.push({
      severity: 'warning',
      path,
      message: `the expression names ${name}, which has no value here${hint}`,
      within: start,
    });
  } catch (error) {
    const { within: { line, column } = { line: 1, column: 1 }, ...problem } = problemFrom(path, error);
    problems.all.push({
      ...problem,
      within: { line: start.line + line - 1, column: line === 1 ? start.column + column - 1 : column },
    });
  }
}

/** Checks a text's tags and, if it has none, that `read` accepts it. */
export function settingChecker(
  problems: ProblemList,
  base: FieldPath,
  known: KnownVariables,
): (path: FieldPath, text: string | undefined, read?: (text: string) => unknown) => void {
  return (path, text, read) => {
    checkTags(problems, [...base, ...path], text, known);
    if (read && text && !hasTags(text)) problems.attempt([...base, ...path], () => read(text));
  };
}
