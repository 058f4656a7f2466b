import type { FieldPath } from '@belay/core';
import { storeKindOf } from '../../artifacts/location.ts';
import { checkLocation } from '../../check/artifacts.ts';
import type { Template } from '../../spec/schema.ts';
import type { TemplateKind, TemplateWith } from '../kind.ts';
import { objectOutputsOf, resourceStepOf, resourceStepSchema, type ResourceStep } from './step.ts';

export const resourceKind: TemplateKind<TemplateWith<'resource'>, ResourceStep> = {
  label: 'resource',
  // Argo's CLI knows a resource step as a Pod, although Belay's usually has none.
  nodeType: 'Pod',
  hasResult: false,
  outputSources: ['jsonPath', 'jqFilter'],
  stepSchema: resourceStepSchema,

  check(field, { resource: { manifestFrom, ...rest }, inputs }) {
    field.at('resource').checkTags(rest);
    if (manifestFrom === undefined) return;
    const { artifact } = manifestFrom;
    const at = field.at('resource', 'manifestFrom');
    checkLocation(at.at('artifact'), artifact);
    if (rest.manifest) at.error('only one of manifest and manifestFrom may be given');
    if (!storeKindOf(artifact) && !inputs?.artifacts?.some(({ name }) => name === artifact.name))
      at.at('artifact', 'name').error(`the template has no input artifact '${artifact.name}'`);
  },

  stepOf: resourceStepOf,

  draftOf(template) {
    const { manifestFrom, ...resource } = template.resource;
    // A manifest from an artifact is known only at run time, so the validator gets a tag in its place.
    if (manifestFrom) resource.manifest = '{{inputs.artifacts.manifest}}';
    const step = resourceStepOf(
      { ...template, resource },
      { fill: (text) => text, locate: (artifact) => artifact },
    );
    return { step, locate: (field) => locate(template, field) };
  },
};

function locate(template: Template, path: FieldPath): FieldPath {
  const [field, index, ...rest] = path;
  if (field !== 'outputs') return ['resource', ...path];
  const output = typeof index === 'number' ? objectOutputsOf(template)[index] : undefined;
  const position = output && template.outputs?.parameters?.indexOf(output);
  return position === undefined ? ['outputs'] : ['outputs', 'parameters', position, 'valueFrom', ...rest];
}
