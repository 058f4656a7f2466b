import { isJsonObject, nearestNames, type FieldPath } from '@belay/core';
import { holdsExpression, isReserved, tagsIn } from '@belay/expressions';
import { fixedGlobals } from '../spec/globals.ts';
import { outputsOf } from '../spec/helm-step.ts';
import { hasContainer } from '../spec/pod.ts';
import type { Template, Workflow } from '../spec/schema.ts';
import type { Findings } from './findings.ts';

/** The variables that one place in a workflow may name. */
export interface Vocabulary {
  has(name: string): boolean;
  /** Those worth suggesting. */
  names(): Iterable<string>;
  /** Why a name that it lacks is out of reach, when there is more to say than a suggestion. */
  explain?(name: string): string | undefined;
}

export function extend(outer: Vocabulary, names: readonly string[]): Vocabulary {
  const own = new Set(names);
  return {
    ...outer,
    has: (name) => own.has(name) || outer.has(name),
    names: () => [...own, ...outer.names()],
  };
}

export function globalVocabulary(workflow: Workflow): Vocabulary {
  const exported = (workflow.spec.templates ?? [])
    .flatMap(({ outputs }) => outputs?.parameters ?? [])
    .flatMap(({ globalName }) => globalName || []);
  const names = new Set([
    ...fixedGlobals(workflow).keys(),
    ...['status', 'failures', 'duration'].map((name) => `workflow.${name}`),
    ...exported.map((name) => `workflow.outputs.parameters.${name}`),
  ]);
  const anyExport = exported.some((name) => name.includes('{{'));
  return {
    has: (name) => names.has(name) || (anyExport && name.startsWith('workflow.outputs.parameters.')),
    names: () => names,
  };
}

/** What later steps can ask about one that runs this template. */
export function resultsOf(template: Template | undefined): string[] {
  const outputs = (template ? outputsOf(template) : []).map(({ name }) => `outputs.parameters.${name}`);
  return [
    'id',
    'status',
    'startedAt',
    'finishedAt',
    'exitCode',
    ...(template && hasContainer(template) ? ['outputs.result', 'hostNodeName'] : []),
    ...outputs,
  ];
}

/** Whether substitution may still change a text, so that it can only be parsed just before it is used. */
export function isPending(text: string): boolean {
  return (
    holdsExpression(text) ||
    tagsIn(text).some((tag) => isReserved(tag) || /^(item$|retries$|lastRetry\.|node\.)/.test(tag))
  );
}

export function checkTags(
  findings: Findings,
  path: FieldPath,
  text: string | undefined,
  vocabulary: Vocabulary,
): void {
  if (text === undefined) return;
  const report = (offset: number, message: string): void => {
    const lines = text.slice(0, offset).split('\n');
    const within = { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
    findings.problems.push({ severity: 'error', path, message, within });
  };
  if (holdsExpression(text))
    report(text.indexOf('{{='), "an expression tag, '{{= }}', is not supported by Belay. Use a plain tag.");
  // A name that is itself made from a tag is known only when the workflow runs.
  const unknown = [...new Set(tagsIn(text))].filter(
    (tag) => isReserved(tag) && !tag.includes('{{') && !vocabulary.has(tag),
  );
  for (const tag of unknown.slice(0, 20)) {
    const why = explainGenerally(tag) ?? vocabulary.explain?.(tag);
    const hint = why
      ? `: ${why}`
      : findings.suggest(tag, () => candidatesFor(tag, vocabulary)) || remedyFor(tag);
    report(offsetOf(tag, text), `failed to resolve {{${tag}}}${hint}`);
  }
}

/** The same for every text in a tree of settings. */
export function checkAllTags(
  findings: Findings,
  path: FieldPath,
  value: unknown,
  vocabulary: Vocabulary,
): void {
  if (typeof value === 'string') checkTags(findings, path, value, vocabulary);
  if (Array.isArray(value))
    value.forEach((item, index) => checkAllTags(findings, [...path, index], item, vocabulary));
  for (const [key, item] of isJsonObject(value) ? Object.entries(value) : []) {
    if (isPending(key)) findings.error([...path, key], 'a tag is not filled in a key. Write the key out.');
    checkAllTags(findings, [...path, key], item, vocabulary);
  }
}

/** Where the name stands as a whole tag, rather than in plain text or at the start of a longer name. */
function offsetOf(tag: string, text: string): number {
  for (const { 0: opening, 1: name = '', index } of text.matchAll(/\{\{([^{}]*)\}\}/g)) {
    if (name.trim() === tag) return index + opening.indexOf(tag);
  }
  return 0;
}

/** A long shared root makes any two names look alike, so only what follows it counts. */
function candidatesFor(tag: string, vocabulary: Vocabulary): string[] {
  const names = [...vocabulary.names()];
  const root = tag.slice(0, tag.lastIndexOf('.') + 1);
  const siblings = names.flatMap((name) => (name.startsWith(root) ? [name.slice(root.length)] : []));
  if (siblings.length === 0) return names;
  return nearestNames(tag.slice(root.length), siblings).map((sibling) => root + sibling);
}

function explainGenerally(tag: string): string | undefined {
  if (tag === 'pod.name') return 'only a template that can have a pod has it.';
  if (/^(steps|tasks)\.[^.]+\.ip$/.test(tag)) return 'daemons are not supported by Belay.';
  return tag.includes('.artifacts.') ? 'artifacts are not supported by Belay.' : undefined;
}

function remedyFor(tag: string): string {
  if (tag.startsWith('workflow.parameters.'))
    return '. Add it to spec.arguments.parameters, or pass it with -p.';
  return tag.startsWith('inputs.parameters.') ? ". Add it to this template's inputs." : '';
}
