// What a component sets for itself, and what an environment or a cluster sets over that.
import { errorAt, objectAt, type FieldPath, type Json, type Problem } from '@belay/core';
import type { PlanComponent, ValuesLayer } from '@belay/plan-components';
import { checkComponent } from '@belay/runner/helm';
import type { WrittenSettings } from './schema.ts';

export interface Settings extends Omit<WrittenSettings, 'valuesFiles' | 'values'> {
  readonly layers: readonly ValuesLayer[];
}

/** By component id. */
export type Overrides = ReadonlyMap<string, Settings>;

export interface PlanSoFar {
  readonly document: Json;
  readonly components: readonly PlanComponent[];
  /** Gives a reference's id, and reports one that has none. */
  readonly resolve: (reference: string, path: FieldPath) => string;
}

/** `at` is where the document has them. */
export function readSettings<T extends WrittenSettings>(
  { valuesFiles = [], values: checked, ...rest }: T,
  document: Json,
  at: FieldPath,
): Omit<T, 'valuesFiles' | 'values'> & Settings {
  const layers = valuesFiles.map((item, index): ValuesLayer => {
    const path = [...at, 'valuesFiles', index];
    return typeof item === 'string' ? { kind: 'file', path, file: item } : { kind: 'command', path, ...item };
  });
  // A field that is null is absent, but in `values` a null removes one of the chart's defaults.
  const values = checked && objectAt(document, ...at, 'values');
  if (values) layers.push({ kind: 'inline', path: [...at, 'values'], values });
  return { ...rest, layers };
}

/** Values and flags go after the component's own. Any other field replaces the component's. */
function withSettings<T extends PlanComponent>(component: T, settings: Settings): T {
  const helmArgs = [...(component.helmArgs ?? []), ...(settings.helmArgs ?? [])];
  return { ...component, ...settings, helmArgs, layers: [...component.layers, ...settings.layers] };
}

/** Reads the settings by component that the document has at `path`. */
export function readOverrides(
  written: Readonly<Record<string, WrittenSettings>>,
  path: FieldPath,
  { document, components, resolve }: PlanSoFar,
): { settings: Overrides; problems: Problem[] } {
  const settings = new Map<string, Settings>();
  const problems = Object.entries(written).flatMap(([reference, fields]) => {
    const at = [...path, reference];
    const id = resolve(reference, at);
    if (settings.has(id)) return errorAt(at, `'${id}' is here twice. Merge the two.`);
    const own = readSettings(fields, document, at);
    settings.set(id, own);
    const component = components.find((found) => found.id === id);
    return component ? checkSettings(withSettings(component, own), own, at) : [];
  });
  return { settings, problems };
}

export function withOverrides(
  components: readonly PlanComponent[],
  overrides: Overrides | undefined,
): PlanComponent[] {
  return components.map((component) => {
    const settings = overrides?.get(component.id);
    return settings ? withSettings(component, settings) : component;
  });
}

/** What is wrong with the settings at `at`, which `component` has taken. */
export function checkSettings(component: PlanComponent, { layers }: Settings, at: FieldPath): Problem[] {
  const values = layers.find((layer) => layer.kind === 'inline')?.values;
  return checkComponent({ ...component, values }).map((found) => ({
    ...found,
    path: [...at, ...found.path],
  }));
}
