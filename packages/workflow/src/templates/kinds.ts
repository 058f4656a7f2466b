import * as z from 'zod/mini';
import type { Output, Template } from '../spec/schema.ts';
import { containerKind } from './container/kind.ts';
import { dataKind } from './data/kind.ts';
import { helmKind } from './helm/kind.ts';
import { httpKind } from './http/kind.ts';
import type { TemplateKind } from './kind.ts';
import { resourceKind } from './resource/kind.ts';
import { undoStepSchema, type UndoStep } from './resource/step.ts';
import type { StepField } from './schemas.ts';

/** The kind of step that each field of a template stands for. */
const kinds = {
  container: containerKind,
  script: containerKind,
  containerSet: containerKind,
  resource: resourceKind,
  http: httpKind,
  data: dataKind,
  plugin: helmKind,
} satisfies Record<StepField, object>;

/** What the runtime is asked to do for a leaf of the workflow. */
export type Step = ReturnType<(typeof kinds)[keyof typeof kinds]['stepOf']> | UndoStep;
export type StepOf<Kind extends Step['kind']> = { [S in Step as S['kind']]: S }[Kind];

/** A step that Belay's own code carries out, in its process or in an executor pod. */
export type BuiltInStep = Exclude<Step, { readonly kind: 'container' }>;

export const builtInStepSchema: z.ZodMiniType<BuiltInStep> = z.union([
  undoStepSchema,
  ...Object.values(kinds).flatMap(({ stepSchema }) => stepSchema ?? []),
]);

const kindsByField: [string, TemplateKind<Template, Step>][] = Object.entries(kinds);

/** Undefined for `steps`, `dag` and `suspend`, which the engine runs itself. */
export function kindOf(template: Template): TemplateKind<Template, Step> | undefined {
  const fields: Readonly<Record<string, unknown>> = template;
  return kindsByField.find(([field]) => fields[field] !== undefined)?.[1];
}

export function isBuiltInStep(template: Template): boolean {
  return kindOf(template)?.stepSchema !== undefined;
}

/** The other cluster that a step acts in, if it does. */
export function clusterOfStep(step: Step): string | undefined {
  return 'cluster' in step ? step.cluster : undefined;
}

/** Only resource and Helm steps are ever given a cluster. */
export function withCluster(step: Step, cluster: string | undefined): Step {
  if (cluster === undefined) return step;
  if (step.kind === 'undo') return { ...step, cluster, resource: { ...step.resource, cluster } };
  return step.kind === 'resource' || step.kind === 'helm' ? { ...step, cluster } : step;
}

/** The output parameters that a template declares, and those that its kind adds. */
export function outputsOf(template: Template): Output[] {
  const declared = template.outputs?.parameters ?? [];
  const added = kindOf(template)?.builtInOutputs?.filter(
    (name) => !declared.some((own) => own.name === name),
  );
  return [...declared, ...(added ?? []).map((name) => ({ name }))];
}
