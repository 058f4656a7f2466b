import * as z from 'zod/mini';
import { artifact as artifactSchema } from './data-schema.ts';
import { flag, text, texts } from './fields.ts';
import type { Fill } from './fill.ts';
import type { Artifact, Output, Template } from './schema.ts';

export const resourceStepSchema = z.object({
  action: z.string(),
  manifest: text,
  /** A manifest that has to be downloaded first. */
  manifestFrom: z.optional(artifactSchema),
  flags: texts,
  mergeStrategy: text,
  setOwnerReference: flag,
  successCondition: text,
  failureCondition: text,
  outputs: z.array(z.object({ name: z.string(), jsonPath: text, jqFilter: text, default: text })),
});

/** What a resource template asks for, as whoever carries it out needs it. */
export type ResourceStep = z.infer<typeof resourceStepSchema>;

/** The outputs that the step reads from its object, as against those with a `value` of their own. */
export function readOutputsOf(template: Template): Output[] {
  return (
    template.outputs?.parameters?.filter(({ valueFrom }) => valueFrom?.jsonPath || valueFrom?.jqFilter) ?? []
  );
}

/** `fill` is applied to each text by itself, so a value can never change the template's structure. */
export function resourceStepOf(
  template: Template,
  fill: Fill,
  artifact?: Artifact,
): ResourceStep | undefined {
  const { resource } = template;
  const optional = (field: string | undefined): string | undefined => (field ? fill(field) : undefined);
  return (
    resource && {
      action: fill(resource.action),
      manifest: artifact?.raw?.data ?? optional(resource.manifest),
      ...(artifact?.http && { manifestFrom: artifact }),
      flags: resource.flags?.map(fill),
      mergeStrategy: optional(resource.mergeStrategy),
      setOwnerReference: resource.setOwnerReference,
      successCondition: optional(resource.successCondition),
      failureCondition: optional(resource.failureCondition),
      outputs: readOutputsOf(template).map(({ name, valueFrom }) => ({
        name,
        jsonPath: optional(valueFrom?.jsonPath),
        jqFilter: optional(valueFrom?.jqFilter),
        default: valueFrom?.default === undefined ? undefined : fill(valueFrom.default),
      })),
    }
  );
}
