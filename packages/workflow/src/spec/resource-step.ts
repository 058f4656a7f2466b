import type { Output, Template } from './schema.ts';

/** What a resource template asks for, as whoever carries it out needs it. */
export interface ResourceStep {
  readonly action: string;
  readonly manifest?: string | undefined;
  readonly flags?: readonly string[] | undefined;
  readonly mergeStrategy?: string | undefined;
  readonly setOwnerReference?: boolean | undefined;
  readonly successCondition?: string | undefined;
  readonly failureCondition?: string | undefined;
  readonly outputs: readonly {
    readonly name: string;
    readonly jsonPath?: string | undefined;
    readonly jqFilter?: string | undefined;
    readonly default?: string | undefined;
  }[];
}

/** The outputs that the step reads from its object, as against those with a `value` of their own. */
export function readOutputsOf(template: Template): Output[] {
  return (
    template.outputs?.parameters?.filter(({ valueFrom }) => valueFrom?.jsonPath || valueFrom?.jqFilter) ?? []
  );
}

/** `fill` is applied to each text by itself, so a value can never change the template's structure. */
export function resourceStepOf(template: Template, fill: (text: string) => string): ResourceStep | undefined {
  const { resource } = template;
  const optional = (text: string | undefined): string | undefined => (text ? fill(text) : undefined);
  return (
    resource && {
      action: fill(resource.action),
      manifest: optional(resource.manifest),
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
