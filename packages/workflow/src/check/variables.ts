// Which variables a workflow and its steps offer.
import { fixedGlobals } from '../spec/fixed-globals.ts';
import { containerNamesOf, isDaemon } from '../spec/pod.ts';
import type { Template, Workflow } from '../spec/schema.ts';
import { referencesIn, templatesOf } from '../spec/template-library.ts';
import { kindOf, outputsOf } from '../templates/kinds.ts';
import type { CheckOptions } from './context.ts';
import type { KnownVariables } from './known-variables.ts';

export const retryVariableNames = [
  'retries',
  ...['exitCode', 'status', 'duration', 'message'].map((name) => `lastRetry.${name}`),
];

/** `isComplete` says whether every template that the workflow names was found. */
export function globalVariables(
  workflow: Workflow,
  { aboutToRun, isTemplate }: CheckOptions,
  isComplete: boolean,
): KnownVariables {
  const templates = templatesOf(workflow);
  const exported = (['parameters', 'artifacts'] as const).flatMap((kind) =>
    templates.flatMap(({ outputs }) =>
      (outputs?.[kind] ?? []).flatMap(({ globalName }) => (globalName ? `${kind}.${globalName}` : [])),
    ),
  );
  const { labels, labelsFrom, annotations = {} } = workflow.spec.workflowMetadata ?? {};
  const names = new Set([
    ...fixedGlobals(workflow).keys(),
    ...['status', 'failures', 'duration'].map((name) => `workflow.${name}`),
    ...exported.map((name) => `workflow.outputs.${name}`),
    ...Object.keys({ ...labels, ...labelsFrom }).map((key) => `workflow.labels.${key}`),
    ...Object.keys(annotations).map((key) => `workflow.annotations.${key}`),
  ]);
  const isDynamic = templates
    .flatMap(referencesIn)
    .some(({ templateRef }) => `${templateRef?.name}${templateRef?.template}`.includes('{{'));
  const mayExportAny = isTemplate || !isComplete || isDynamic || exported.some((name) => name.includes('{{'));
  const open = [
    ...(mayExportAny ? ['outputs.parameters.', 'outputs.artifacts.'] : []),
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
  const always = ['id', 'status', 'startedAt', 'finishedAt', 'exitCode'];
  return [
    ...always,
    ...(template && kindOf(template)?.hasResult ? ['outputs.result', 'hostNodeName'] : []),
    ...(template && isDaemon(template) ? ['ip'] : []),
    ...(isLoop ? ['outputs.parameters'] : []),
    ...outputs,
    ...(template ? artifactsOf(template) : []).map((name) => `outputs.artifacts.${name}`),
  ];
}

/** Whether logs are archived is known only at run time. */
function artifactsOf(template: Template): string[] {
  const logs = kindOf(template) ? containerNamesOf(template).map((name) => `${name}-logs`) : [];
  return [...(template.outputs?.artifacts ?? []).map(({ name }) => name), ...logs];
}

/** The variables that a template adds to those around it. */
export function templateVariables(template: Template): string[] {
  const { parameters = [], artifacts = [] } = template.inputs ?? {};
  const always = ['node.name', 'inputs.parameters', 'steps.name', 'tasks.name'];
  const files = template.outputs?.parameters?.filter(({ valueFrom }) => valueFrom?.path) ?? [];
  return [
    ...parameters.map(({ name }) => `inputs.parameters.${name}`),
    ...artifacts.flatMap(({ name }) => [`inputs.artifacts.${name}`, `inputs.artifacts.${name}.path`]),
    ...(kindOf(template) ? ['pod.name', ...files.map(({ name }) => `outputs.parameters.${name}.path`)] : []),
    ...(template.outputs?.artifacts ?? []).flatMap(({ name, path }) =>
      path ? `outputs.artifacts.${name}.path` : [],
    ),
    ...retryVariableNames,
    ...always,
  ];
}
