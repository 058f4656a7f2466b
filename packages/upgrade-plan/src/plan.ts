import { checkPki, withComponentIds, type Pki } from '@belay/certificates/schema';
import {
  BelayError,
  checkShape,
  errorAt,
  objectAt,
  withoutNulls,
  type FieldPath,
  type Json,
  type Problem,
} from '@belay/core';
import { duplicateReleases, findComponent, idOf, type PlanComponent } from '@belay/plan-components';
import { checkComponent } from '@belay/runner/helm';
import { describeCycle, orderOrCycle } from '@belay/workflow';
import { planSchema } from './schema.ts';

export interface Plan extends Pki {
  /** Each comes after all that it needs, and otherwise in the order written. */
  readonly components: readonly PlanComponent[];
}

export interface ReadPlan {
  /** Undefined when there is any problem. */
  readonly plan: Plan | undefined;
  readonly problems: readonly Problem[];
}

/** Parses and checks a plan without reading any other file. No text in a plan is a template. */
export function readPlan(document: Json): ReadPlan {
  const { value, problems: shapeProblems } = checkShape(planSchema, withoutNulls(document));
  if (value === undefined) return { plan: undefined, problems: shapeProblems };

  const named = value.components.map((component, index, all) => ({
    ...component,
    index,
    id: idOf(component, all),
    // A field that is null is absent, but in `values` a null removes one of the chart's defaults.
    values: objectAt(document, 'components', index, 'values') ?? component.values,
  }));
  const problems = duplicateReleases(named);
  const resolve = (reference: string, path: FieldPath): string => {
    const found = findComponent(reference, named);
    if (found.id === undefined) problems.push(errorAt(path, `there is ${found.reason}. ${found.remedy}`));
    return found.id ?? reference;
  };
  const components = named.map((component) => {
    const { index, needs } = component;
    const at = ['components', index];
    problems.push(...checkComponent(component).map((found) => ({ ...found, path: [...at, ...found.path] })));
    return {
      ...component,
      needs:
        needs?.map((need, position) => resolve(need, [...at, 'needs', position])) ??
        named.slice(Math.max(index - 1, 0), index).map(({ id }) => id),
    };
  });
  const byId = new Map(components.toReversed().map((component) => [component.id, component]));
  const { order, cycle } = orderOrCycle(components, ({ needs }) => needs.flatMap((id) => byId.get(id) ?? []));
  if (cycle !== undefined) {
    const [implied] = cycle.filter(({ index }) => value.components[index]?.needs === undefined);
    const remedy = implied
      ? `Without needs, '${implied.id}' comes after the component above it; give it 'needs: []'.`
      : 'Remove one of the needs.';
    const message = `the needs form a cycle: ${describeCycle(cycle.map(({ id }) => id))}. ${remedy}`;
    problems.push(errorAt(['components', cycle[0].index, 'needs'], message));
  }
  const pki = withComponentIds(value, resolve);
  if (components.length === 0 && pki.authorities.length === 0)
    problems.push(errorAt(['components'], 'must not be empty'));
  problems.push(...checkPki(pki));
  const plan = { components: order, ...pki };
  return { plan: problems.length > 0 ? undefined : plan, problems };
}

/** Keeps only these components. An order that two of them had through omitted components is preserved. */
export function selectComponents(plan: Plan, references: readonly string[]): Plan {
  const ids = references.map((reference) => {
    const found = findComponent(reference, plan.components);
    if (found.id !== undefined) return found.id;
    throw new BelayError('Usage', `the plan has ${found.reason}`, { remedy: found.remedy });
  });
  /** For each component, the nearest chosen ones at or before it. */
  const nearest = new Map<string, readonly string[]>();
  const components = plan.components.flatMap((component) => {
    const needs = [...new Set(component.needs.flatMap((need) => nearest.get(need) ?? []))];
    const chosen = ids.includes(component.id);
    nearest.set(component.id, chosen ? [component.id] : needs);
    return chosen ? { ...component, needs } : [];
  });
  return { ...plan, components };
}
