// A `belay/cluster` that is ignored would leave steps in the workflow's own cluster, so each misplaced one is an error.
import { BelayError, parseYaml, valueAt, type Json } from '@belay/core';
import {
  actsInCluster,
  clusterAnnotation,
  clusterNamedBy,
  readClusterName,
  takesCluster,
} from '../spec/cluster.ts';
import type { Template, Workflow } from '../spec/schema.ts';
import { hooksOf, membersOf, type Callee } from '../spec/template-library.ts';
import type { CheckContext } from './context.ts';
import type { Field } from './field.ts';

/** The places outside templates where someone might expect the annotation to hold for the whole workflow. */
export function checkWorkflowCluster(root: Field, { metadata, spec }: Workflow): void {
  const refuse = (field: Field, holder: Json | undefined, reason: string): void => {
    if (valueAt(holder, 'annotations', clusterAnnotation) === undefined) return;
    const remedy = 'Put it in the annotations of a template, such as the entrypoint and the exit handler.';
    field.at('annotations', clusterAnnotation).error(`${reason}. ${remedy}`);
  };
  refuse(root.at('metadata'), { annotations: metadata.annotations }, 'has no effect here');
  for (const key of ['workflowMetadata', 'podMetadata'] as const)
    refuse(root.at('spec', key), spec[key], 'has no effect here');
  // As a default it would be each step's own, and so override what the step's caller hands down.
  const defaults = root.at('spec', 'templateDefaults');
  refuse(defaults, spec.templateDefaults, 'cannot be a default');
  refuse(defaults.at('metadata'), valueAt(spec.templateDefaults, 'metadata'), 'cannot be a default');
}

export function checkTemplateCluster(context: CheckContext, field: Field, template: Template): void {
  checkMisplaced(field, template);
  const written = clusterNamedBy(template);
  if (written === undefined) return;
  const inMetadata = template.metadata?.annotations?.[clusterAnnotation];
  const holder = template.annotations?.[clusterAnnotation] === undefined ? field.at('metadata') : field;
  const at = holder.at('annotations', clusterAnnotation);
  at.attempt(() => readClusterName(written));
  if (inMetadata !== undefined && inMetadata !== written)
    at.error('differs from the one in metadata.annotations. Keep one of the two.');
  if (!takesCluster(template))
    at.error(
      "is only for resource, Helm, steps and dag templates: any other runs in the workflow's own cluster.",
    );
  else if (!mayReachStep(context, template))
    at.error('has no effect: no resource or Helm step under this template takes its cluster from here.');
  if (template.resource?.flags?.some((flag) => /^--(kubeconfig|context)(=|$)/.test(flag)))
    at.error('cannot be used with the flags --kubeconfig and --context. Choose the cluster in one way.');
  if (template.resource?.setOwnerReference)
    field
      .at('resource', 'setOwnerReference')
      .warning('has no effect: a Workflow cannot own an object in another cluster.');
}

function checkMisplaced(field: Field, { annotations, metadata, resource }: Template): void {
  const maps = [
    [field.at('annotations'), annotations],
    [field.at('metadata', 'annotations'), metadata?.annotations],
  ] as const;
  for (const [at, map] of maps) {
    for (const key of Object.keys(map ?? {}))
      if (key !== clusterAnnotation && /^belay(\.\w+)?\/(cluster|context)s?$/i.test(key))
        at.at(key).error(`has no effect. Did you mean '${clusterAnnotation}'?`);
  }
  if (metadata?.labels?.[clusterAnnotation] !== undefined)
    field
      .at('metadata', 'labels', clusterAnnotation)
      .error('has no effect as a label. Make it an annotation.');
  const objects = resource?.manifest?.includes(clusterAnnotation) ? objectsIn(resource.manifest) : [];
  if (objects.some((object) => valueAt(object, 'metadata', 'annotations', clusterAnnotation) !== undefined))
    field
      .at('resource', 'manifest')
      .error(`${clusterAnnotation} has no effect on an object. Move it to the annotations of the template.`);
}

/** As far as they can be read before their tags are filled. */
function objectsIn(manifest: string): Json[] {
  try {
    return parseYaml(manifest.replaceAll(/\{\{[^{}]*\}\}/g, 'tag')).map(({ value }) => value);
  } catch (error) {
    if (error instanceof BelayError) return [];
    throw error;
  }
}

/** Whether some step takes its cluster from the template. One that is not known yet may. */
function mayReachStep({ library, templateScope }: CheckContext, from: Template): boolean {
  const reached = new Map<Template, Callee>([[from, { template: from, templateScope }]]);
  for (const [template, { templateScope: scope }] of reached) {
    if (actsInCluster(template)) return true;
    for (const reference of membersOf(template).flatMap((member) => [
      member,
      ...Object.values(hooksOf(member)),
    ])) {
      const callee = library.find(scope, reference);
      if (callee === undefined) return true;
      if (clusterNamedBy(callee.template) === undefined) reached.set(callee.template, callee);
    }
  }
  return false;
}
