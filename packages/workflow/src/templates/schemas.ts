import * as z from 'zod/mini';
import { container, containerSet, script } from './container/schema.ts';
import { data } from './data/schema.ts';
import { plugin } from './helm/schema.ts';
import { http } from './http/schema.ts';
import { resource } from './resource/schema.ts';

/** The fields that make a template a step. Each needs a row in `kinds.ts`. */
export const stepFields = {
  container: z.optional(container),
  script: z.optional(script),
  containerSet: z.optional(containerSet),
  resource: z.optional(resource),
  http: z.optional(http),
  data: z.optional(data),
  plugin: z.optional(plugin),
};

export type StepField = keyof typeof stepFields;

/** A template has exactly one of these fields. */
export const bodyFields: readonly string[] = ['steps', 'dag', ...Object.keys(stepFields), 'suspend'];

export function bodiesOf(template: Readonly<Record<string, unknown>>): string[] {
  return bodyFields.filter((field) => template[field] !== undefined);
}
