import { hasContainer, podFieldsIn, readPodSpecPatch } from '../spec/pod.ts';
import type { Template, WorkflowSpec } from '../spec/schema.ts';
import { kindOf } from '../templates/kinds.ts';
import type { Field } from './field.ts';
import { hasTags } from './tags.ts';

/** A steps or DAG template hands these down to its own steps. */
const inherited = ['nodeSelector', 'affinity', 'tolerations'];

/** The pod settings that a workflow and a template have in common. */
export function checkPodFields(field: Field, owner: Template | WorkflowSpec): void {
  const keys = [...podFieldsIn(owner), 'metadata', 'serviceAccountName'];
  for (const [key, value] of Object.entries(owner)) if (keys.includes(key)) field.at(key).checkTags(value);
  const { podSpecPatch: patch } = owner;
  if (patch && !hasTags(patch)) field.at('podSpecPatch').attempt(() => readPodSpecPatch(patch));
}

export function checkTemplatePod(field: Field, template: Template): void {
  checkPodFields(field, template);
  for (const key of kindOf(template) ? [] : podFieldsIn(template))
    if (!inherited.includes(key)) field.at(key).warning(`'${key}' has no effect: this template has no pod.`);
  if (template.daemon && !hasContainer(template))
    field.at('daemon').warning('has an effect only on a container or a script.');
  for (const [at, { path, from, fromExpression, name }] of field
    .at('inputs', 'artifacts')
    .items(template.inputs?.artifacts)) {
    if (from || fromExpression) at.at(from ? 'from' : 'fromExpression').error('is only valid in arguments');
    const isManifest = name === template.resource?.manifestFrom?.artifact.name;
    if (path && !isManifest && !hasTags(path) && !/^\/./.test(path))
      at.at('path').error('must be an absolute path');
  }
}
