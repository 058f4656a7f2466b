// Which variables a workflow and its steps offer.
import { fixedGlobals } from '../spec/fixed-globals.ts';
import type { Template, Workflow } from '../spec/schema.ts';
import { referencesIn, templatesOf } from '../spec/template-library.ts';
import { kindOf, outputsOf } from '../templates/kinds.ts';
import type { KnownVariables } from './known-variables.ts';

interface CheckMode {
  readonly aboutToRun: boolean;
  readonly isTemplate?: boolean | undefined;
  /** Whether every template that it names was found. */
  readonly isComplete: boolean;
}

export function globalVariables(
  workflow: Workflow,
  { aboutToRun, isTemplate, isComplete }: CheckMode,
): KnownVariables {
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

/** The fields of `steps.NAME` or `tasks.NAME`, for a member that runs this template. */
export function resultsOf(template: Template | undefined, isLoop: boolean): string[] {
  const outputs = (template ? outputsOf(template) : []).map(({ name }) => `outputs.parameters.${name}`);
  const hasResult = template && kindOf(template)?.hasResult;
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
