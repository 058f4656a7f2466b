import { BelayError } from '@belay/core';
import * as z from 'zod/mini';
import { fillLocation, storeKindOf } from '../../artifacts/location.ts';
import { artifact } from '../../artifacts/schema.ts';
import { flag, text, texts } from '../../spec/fields.ts';
import { fillOptional } from '../../spec/fill.ts';
import type { Artifact, Output, Template } from '../../spec/schema.ts';
import type { StepInputs, TemplateWith } from '../kind.ts';

export const resourceStepSchema = z.object({
  kind: z.literal('resource'),
  /** The name in `belay/cluster`. Without it, the step acts in the workflow's own cluster. */
  cluster: text,
  action: z.string(),
  manifest: text,
  /** A manifest that has to be downloaded first. */
  manifestFrom: z.optional(artifact),
  flags: texts,
  mergeStrategy: text,
  setOwnerReference: flag,
  successCondition: text,
  failureCondition: text,
  outputs: z.array(z.object({ name: z.string(), jsonPath: text, jqFilter: text, default: text })),
});

/** For `belay/on-stop: delete`: deletes what a resource step created under any of these keys. */
export const undoStepSchema = z.object({
  kind: z.literal('undo'),
  cluster: text,
  resource: resourceStepSchema,
  idempotencyKeys: z.array(z.string()),
});

export type ResourceStep = z.infer<typeof resourceStepSchema>;
export type UndoStep = z.infer<typeof undoStepSchema>;

/** The outputs that the step reads from its object. Others have a `value` of their own. */
export function objectOutputsOf({ outputs }: Template): Output[] {
  return outputs?.parameters?.filter(({ valueFrom }) => valueFrom?.jsonPath || valueFrom?.jqFilter) ?? [];
}

export function resourceStepOf(template: TemplateWith<'resource'>, inputs: StepInputs): ResourceStep {
  const { resource } = template;
  const { fill } = inputs;
  const source = resource.manifestFrom && manifestArtifact(resource.manifestFrom.artifact, inputs);
  return {
    kind: 'resource',
    action: fill(resource.action),
    manifest: source?.raw?.data ?? fillOptional(resource.manifest, fill),
    ...(source && !source.raw && { manifestFrom: inputs.locate(source) }),
    flags: resource.flags?.map(fill),
    mergeStrategy: fillOptional(resource.mergeStrategy, fill),
    setOwnerReference: resource.setOwnerReference,
    successCondition: fillOptional(resource.successCondition, fill),
    failureCondition: fillOptional(resource.failureCondition, fill),
    outputs: objectOutputsOf(template).map(({ name, valueFrom }) => ({
      name,
      jsonPath: fillOptional(valueFrom?.jsonPath, fill),
      jqFilter: fillOptional(valueFrom?.jqFilter, fill),
      default: valueFrom?.default === undefined ? undefined : fill(valueFrom.default),
    })),
  };
}

/** `manifestFrom` either has its content in place, or names one of the template's input artifacts. */
function manifestArtifact(written: Artifact, { fill, artifacts = [] }: StepInputs): Artifact {
  const { name: own, archive } = written;
  if (storeKindOf(written)) return { name: own, archive, ...fillLocation(written, fill) };
  const input = artifacts.find(({ name }) => name === written.name);
  if (input !== undefined) return input;
  throw new BelayError('InvalidWorkflow', `inputs.artifacts.${written.name} was not supplied`);
}
