import { parseDuration, valueAt, type FieldPath } from '@belay/core';
import { hasContainer, podFieldsIn, readPodSpecPatch } from '../spec/pod.ts';
import type { Template, WorkflowSpec } from '../spec/schema.ts';
import { onStopAnnotation, onStopOf } from '../spec/settings.ts';
import type { Findings } from './findings.ts';
import { checkAllTags, isPending } from './tags.ts';
import type { Vocabulary } from './vocabulary.ts';

/** A steps or DAG template hands these down to its own steps. */
const inherited = ['nodeSelector', 'affinity', 'tolerations'];

function canHavePod(template: Template): boolean {
  return hasContainer(template) || (template.resource ?? template.plugin ?? template.http) !== undefined;
}

export function podVariablesOf(template: Template): string[] {
  const files = (template.outputs?.parameters ?? []).filter(({ valueFrom }) => valueFrom?.path);
  return canHavePod(template)
    ? ['pod.name', ...files.map(({ name }) => `outputs.parameters.${name}.path`)]
    : [];
}

export function checkPodFields(
  findings: Findings,
  path: FieldPath,
  template: Template,
  vocabulary: Vocabulary,
): void {
  const fields = podFieldsIn(template);
  for (const [field, value] of Object.entries(template)) {
    if ([...fields, 'container', 'script', 'serviceAccountName'].includes(field))
      checkAllTags(findings, [...path, field], value, vocabulary);
  }
  for (const field of canHavePod(template) ? [] : fields.filter((name) => !inherited.includes(name))) {
    findings.warning([...path, field], `'${field}' has no effect: this template has no pod.`);
  }
  checkPatch(findings, path, template.podSpecPatch);

  const body = template.container ? 'container' : 'script';
  if (hasContainer(template) && !template[body]?.image && !template.podSpecPatch) {
    findings.error([...path, body, 'image'], 'is required');
  }
  if (template.daemon && !hasContainer(template))
    findings.error([...path, 'daemon'], 'is only valid for a container or a script');
  for (const [index, { path: target, from, name }] of (template.inputs?.artifacts ?? []).entries()) {
    const at = [...path, 'inputs', 'artifacts', index];
    if (from) findings.error([...at, 'from'], 'is only valid in arguments');
    const isManifest = name === template.resource?.manifestFrom?.artifact.name;
    if (!target && hasContainer(template)) findings.error([...at, 'path'], 'is required');
    if (target && !isManifest && !isPending(target) && !/^\/./.test(target))
      findings.error([...at, 'path'], 'must be an absolute path');
  }
  checkOnStop(findings, path, template);
}

function checkOnStop(findings: Findings, path: FieldPath, template: Template): void {
  const onStop = onStopOf(template);
  if (onStop === undefined) return;
  const at = [
    ...path,
    ...(valueAt(template.annotations, onStopAnnotation) ? [] : ['metadata']),
    'annotations',
    onStopAnnotation,
  ];
  if (onStop !== 'delete') findings.error(at, "must be 'delete'");
  else if (!/^(create|apply|replace)$|\{\{/.test(template.resource?.action ?? '')) {
    findings.error(at, 'is for a resource template that creates or applies. Move it there.');
  } else if (template.resource?.flags?.some((flag) => /^--server-side(=true)?$/.test(flag))) {
    findings.error(at, 'cannot tell what a server-side apply created. Drop --server-side.');
  }
}

export function checkWorkflowPodFields(findings: Findings, spec: WorkflowSpec, vocabulary: Vocabulary): void {
  const fields = [...podFieldsIn(spec), 'serviceAccountName'];
  for (const [field, value] of Object.entries(spec)) {
    if (fields.includes(field)) checkAllTags(findings, ['spec', field], value, vocabulary);
  }
  checkPatch(findings, ['spec'], spec.podSpecPatch);
  const delay = spec.podGC?.deleteDelayDuration;
  if (delay) findings.attempt(['spec', 'podGC', 'deleteDelayDuration'], () => parseDuration(delay));
}

function checkPatch(findings: Findings, path: FieldPath, text: string | undefined): void {
  if (text && !isPending(text)) findings.attempt([...path, 'podSpecPatch'], () => readPodSpecPatch(text));
}
