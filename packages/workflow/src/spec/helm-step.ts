import type { JsonObject } from '@belay/core';
import { fillMap, type Fill } from './fill.ts';
import type { Output, Template } from './schema.ts';

/** What `plugin.helm` asks for. Its fields are the business of whoever carries it out. */
export interface HelmStep {
  readonly helm: JsonObject;
}

/** Every Helm step gives these, whether or not its template declares them. */
export const helmOutputs: readonly string[] = ['revision', 'status'];

export function outputsOf({ outputs, plugin }: Template): Output[] {
  const declared = outputs?.parameters ?? [];
  const implied = plugin?.helm
    ? helmOutputs.filter((name) => !declared.some((own) => own.name === name))
    : [];
  return [...declared, ...implied.map((name) => ({ name }))];
}

export function helmStepOf({ plugin }: Template, fill: Fill): HelmStep | undefined {
  return plugin?.helm && { helm: fillMap(plugin.helm, fill) };
}
