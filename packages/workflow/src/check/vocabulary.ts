import { fixedGlobals } from '../spec/globals.ts';
import { outputsOf } from '../spec/helm-step.ts';
import { referencesIn, templatesOf } from '../spec/library.ts';
import { hasContainer } from '../spec/pod.ts';
import type { Template, Workflow } from '../spec/schema.ts';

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

interface Knowledge {
  readonly aboutToRun: boolean;
  readonly isTemplate?: boolean | undefined;
  /** Whether every template that it names was found. */
  readonly isComplete: boolean;
}

export function globalVocabulary(
  workflow: Workflow,
  { aboutToRun, isTemplate, isComplete }: Knowledge,
): Vocabulary {
  const templates = templatesOf(workflow);
  const exported = templates
    .flatMap(({ outputs }) => outputs?.parameters ?? [])
    .flatMap(({ globalName }) => globalName || []);
  const { labels, labelsFrom, annotations = {} } = workflow.spec.workflowMetadata ?? {};
  const names = new Set([
    ...fixedGlobals(workflow).keys(),
    ...['status', 'failures', 'duration'].map((name) => `workflow.${name}`),
    ...exported.map((name) => `workflow.outputs.parameters.${name}`),
    ...Object.keys({ ...labels, ...labelsFrom }).map((key) => `workflow.labels.${key}`),
    ...Object.keys(annotations).map((key) => `workflow.annotations.${key}`),
  ]);
  const isDynamic = templates
    .flatMap(referencesIn)
    .some(({ templateRef }) => `${templateRef?.name}${templateRef?.template}`.includes('{{'));
  const open = [
    ...(isTemplate || !isComplete || isDynamic || exported.some((name) => name.includes('{{'))
      ? ['outputs.parameters.']
      : []),
    // Whoever submits it may add these.
    ...(aboutToRun ? [] : ['labels.', 'annotations.', 'scheduledTime', 'priority']),
    ...(isTemplate ? ['parameters.'] : []),
  ];
  return {
    has: (name) => names.has(name) || open.some((start) => name.startsWith(`workflow.${start}`)),
    names: () => names,
  };
}

/** What later steps can ask about one that runs this template. */
export function resultsOf(template: Template | undefined, isLoop: boolean): string[] {
  const outputs = (template ? outputsOf(template) : []).map(({ name }) => `outputs.parameters.${name}`);
  const hasResult = template && (hasContainer(template) || template.http);
  return [
    'id',
    'status',
    'startedAt',
    'finishedAt',
    'exitCode',
    ...(hasResult ? ['outputs.result', 'hostNodeName'] : []),
    ...(template?.daemon ? ['ip'] : []),
    ...(isLoop ? ['outputs.parameters'] : []),
    ...outputs,
  ];
}
