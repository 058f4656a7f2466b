import { parseDuration, valueAt, type FieldPath } from '@belay/core';
import { hasContainer, podFieldsIn, readPodSpecPatch } from '../spec/pod.ts';
import type { Template, WorkflowSpec } from '../spec/schema.ts';
import { onStopAnnotation, onStopOf } from '../spec/settings.ts';
import { kindOf } from '../templates/kinds.ts';
import type { KnownVariables } from './known-variables.ts';
import type { ProblemList } from './problem-list.ts';
import { checkAllTags, hasTags } from './tags.ts';

/** A steps or DAG template hands these down to its own steps. */
const inherited = ['nodeSelector', 'affinity', 'tolerations'];

export function podVariablesOf(template: Template): string[] {
  const files = (template.outputs?.parameters ?? []).filter(({ valueFrom }) => valueFrom?.path);
  return kindOf(template) ? ['pod.name', ...files.map(({ name }) => `outputs.parameters.${name}.path`)] : [];
}

export function checkPodFields(
  problems: ProblemList,
  path: FieldPath,
  template: Template,
  known: KnownVariables,
): void {
  const fields = podFieldsIn(template);
  for (const [field, value] of Object.entries(template)) {
    if ([...fields, 'serviceAccountName'].includes(field))
      checkAllTags(problems, [...path, field], value, known);
  }
  for (const field of kindOf(template) ? [] : fields.filter((name) => !inherited.includes(name))) {
    problems.warning([...path, field], `'${field}' has no effect: this template has no pod.`);
  }
  checkPatch(problems, path, template.podSpecPatch);

  if (template.daemon && !hasContainer(template))
    problems.error([...path, 'daemon'], 'is only valid for a container or a script');
  for (const [index, { path: target, from, name }] of (template.inputs?.artifacts ?? []).entries()) {
    const at = [...path, 'inputs', 'artifacts', index];
    if (from) problems.error([...at, 'from'], 'is only valid in arguments');
    const isManifest = name === template.resource?.manifestFrom?.artifact.name;

    if (target && !isManifest && !hasTags(target) && !/^\/./.test(target))
      problems.error([...at, 'path'], 'must be an absolute path');
  }
  checkOnStop(problems, path, template);
}

function checkOnStop(problems: ProblemList, path: FieldPath, template: Template): void {
  const onStop = onStopOf(template);
  if (onStop === undefined) return;
  const at = [
    ...path,
    ...(valueAt(template.annotations, onStopAnnotation) ? [] : ['metadata']),
    'annotations',
    onStopAnnotation,
  ];
  if (onStop !== 'delete') problems.error(at, "must be 'delete'");
  else if (!/^(create|apply|replace)$|\{\{/.test(template.resource?.action ?? '')) {
    problems.error(at, 'is for a resource template that creates or applies. Move it there.');
  } else if (template.resource?.flags?.some((flag) => /^--server-side(=true)?$/.test(flag))) {
    problems.error(at, 'cannot tell what a server-side apply created. Drop --server-side.');
  }
}

export function checkWorkflowPodFields(
  problems: ProblemList,
  spec: WorkflowSpec,
  known: KnownVariables,
): void {
  const fields = [...podFieldsIn(spec), 'serviceAccountName'];
  for (const [field, value] of Object.entries(spec)) {
    if (fields.includes(field)) checkAllTags(problems, ['spec', field], value, known);
  }
  checkPatch(problems, ['spec'], spec.podSpecPatch);
  const delay = spec.podGC?.deleteDelayDuration;
  if (delay) problems.attempt(['spec', 'podGC', 'deleteDelayDuration'], () => parseDuration(delay));
}

function checkPatch(problems: ProblemList, path: FieldPath, text: string | undefined): void {
  if (text && !hasTags(text)) problems.attempt([...path, 'podSpecPatch'], () => readPodSpecPatch(text));
}
