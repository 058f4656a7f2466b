import type { FieldPath, JsonObject, Labels } from '@belay/core';
import type { Component } from '@belay/runner/helm';

/** One source of a component's values. `path` is where the plan gives it. */
export type ValuesLayer = { readonly path: FieldPath } & (
  | { readonly kind: 'file'; readonly file: string }
  | { readonly kind: 'command'; readonly command: readonly string[] }
  | { readonly kind: 'inline'; readonly values: JsonObject }
);

export interface PlanComponent extends Omit<Component, 'valuesFiles' | 'values'> {
  /** Unique in the plan: its name, or `NAMESPACE/NAME` where two share a name. References are resolved to this. */
  readonly id: string;
  /** The components that must be done first, whether written or implied. */
  readonly needs: readonly string[];
  /** Its index in the file's `components`. */
  readonly index: number;
  /** Each goes over those before it. */
  readonly layers: readonly ValuesLayer[];
  readonly labels?: Labels | undefined;
  /** Default: true. */
  readonly enabled?: boolean | undefined;
  /** What a person has to do before the component can be used. */
  readonly todo?: readonly string[] | undefined;
}
