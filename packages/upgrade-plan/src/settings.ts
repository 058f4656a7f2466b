// What a component sets for itself, and what an environment sets over that.
import { objectAt, type FieldPath, type Json, type Problem } from '@belay/core';
import type { PlanComponent, ValuesLayer } from '@belay/plan-components';
import { checkComponent } from '@belay/runner/helm';
import type { WrittenSettings } from './schema.ts';

export interface Settings extends Omit<WrittenSettings, 'valuesFiles' | 'values'> {
  readonly layers: readonly ValuesLayer[];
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
export function withSettings<T extends PlanComponent>(component: T, settings: Settings): T {
  const helmArgs = [...(component.helmArgs ?? []), ...(settings.helmArgs ?? [])];
  return { ...component, ...settings, helmArgs, layers: [...component.layers, ...settings.layers] };
}

/** What is wrong with the settings at `at`, which `component` has taken. */
export function checkSettings(component: PlanComponent, { layers }: Settings, at: FieldPath): Problem[] {
  const values = layers.find((layer) => layer.kind === 'inline')?.values;
  return checkComponent({ ...component, values }).map((found) => ({
    ...found,
    path: [...at, ...found.path],
  }));
}
