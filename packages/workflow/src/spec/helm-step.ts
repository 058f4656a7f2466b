import { entriesOf, isJsonObject, type Json, type JsonObject } from '@belay/core';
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

type Fill = (text: string) => string;

/** `fill` is applied to each text by itself, so a value can never change the settings' structure. */
export function helmStepOf({ plugin }: Template, fill: Fill): HelmStep | undefined {
  return plugin?.helm && { helm: fillMap(plugin.helm, fill) };
}

function fillMap(map: JsonObject, fill: Fill): JsonObject {
  const fillValue = (value: Json): Json => {
    if (typeof value === 'string') return fill(value);
    if (Array.isArray(value)) return value.map(fillValue);
    return isJsonObject(value) ? fillMap(value, fill) : value;
  };
  return Object.fromEntries(entriesOf(map).map(([key, value]) => [key, fillValue(value)]));
}
