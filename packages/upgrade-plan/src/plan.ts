import { checkPki, withComponentIds, type Pki } from '@belay/certificates/schema';
import {
  checkShape,
  errorAt,
  objectAt,
  withoutNulls,
  type FieldPath,
  type Json,
  type Problem,
} from '@belay/core';
import { duplicateReleases, findComponent, idOf, type PlanComponent } from '@belay/plan-components';
import { describeCycle, orderOrCycle } from '@belay/workflow';
import { readEnvironment, type Environment } from './environments.ts';
import { emptyFleetFields, readFleet, type FleetCluster } from './fleet/fleet.ts';
import { planSchema } from './schema.ts';
import { checkSettings, readSettings } from './settings.ts';

export interface Plan extends Pki {
  /** Each comes after all that it needs, and otherwise in the order written. */
  readonly components: readonly PlanComponent[];
  readonly environments: readonly Environment[];
  /** In the order of their waves, and otherwise as written. Empty unless the plan is for a fleet. */
  readonly clusters: readonly FleetCluster[];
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
    ...readSettings(component, document, ['components', index]),
    index,
    id: idOf(component, all),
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
    problems.push(...checkSettings({ ...component, needs: [] }, component, at));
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
  // An environment that sets nothing is null in YAML.
  const environments = Object.keys(objectAt(document, 'environments') ?? {}).map((name) => {
    const read = readEnvironment(name, value.environments[name] ?? {}, { document, components, resolve });
    problems.push(...read.problems);
    return read.environment;
  });
  const fleet = readFleet(value, environments, { document, components, resolve });
  problems.push(...emptyFleetFields(document), ...fleet.problems);
  const pki = withComponentIds(value, resolve);
  if (components.length === 0 && pki.authorities.length === 0)
    problems.push(errorAt(['components'], 'must not be empty'));
  problems.push(...checkPki(pki));
  const plan = { ...pki, components: order, environments, clusters: fleet.clusters };
  return { plan: problems.length > 0 ? undefined : plan, problems };
}
