import {
  BelayError,
  checkShape,
  didYouMean,
  errorAt,
  isJsonObject,
  listAt,
  objectAt,
  withoutNulls,
  type Json,
  type Problem,
} from '@belay/core';
import { checkComponent, type Component } from '@belay/runner/helm';
import { describeCycle, orderOrCycle } from '@belay/workflow';
import { checkPki } from './pki-check.ts';
import type { Pki } from './pki-schema.ts';
import { planSchema } from './schema.ts';

export interface PlanComponent extends Component {
  /** The components that must be done first, whether written or implied. */
  readonly needs: readonly string[];
  /** Its place among the file's `components`. */
  readonly index: number;
}

export interface Plan extends Pki {
  /** Each after all that it needs, and otherwise as written. */
  readonly components: readonly PlanComponent[];
}

export interface ReadPlan {
  /** Undefined when there is any problem. */
  readonly plan: Plan | undefined;
  readonly problems: readonly Problem[];
}

/** Checks a plan without reading any other file. No text in it is a template. */
export function readPlan(document: Json): ReadPlan {
  const { value, problems: misshapen } = checkShape(planSchema, withoutNullFields(document));
  if (value === undefined) return { plan: undefined, problems: misshapen };

  const written = value.components.map((component, index, all) => ({
    ...component,
    index,
    needs: component.needs ?? all.slice(Math.max(index - 1, 0), index).map(({ name }) => name),
  }));
  const byName = new Map(written.toReversed().map((component) => [component.name, component]));
  const problems: Problem[] = written.flatMap((component) =>
    [...checkComponent(component), ...checkNames(component, byName)].map((problem) => ({
      ...problem,
      path: ['components', component.index, ...problem.path],
    })),
  );
  const { order, cycle } = orderOrCycle(written, ({ needs }) =>
    needs.flatMap((name) => byName.get(name) ?? []),
  );
  if (cycle !== undefined) {
    const [implied] = cycle.filter(({ index }) => value.components[index]?.needs === undefined);
    const remedy = implied
      ? `Without needs, '${implied.name}' comes after the component above it; give it 'needs: []'.`
      : 'Remove one of the needs.';
    const message = `the needs form a cycle: ${describeCycle(cycle.map(({ name }) => name))}. ${remedy}`;
    problems.push(errorAt(['components', cycle[0].index, 'needs'], message));
  }
  const { authorities, certificates, hooks } = value;
  if (written.length === 0 && authorities.length === 0)
    problems.push(errorAt(['components'], 'must not be empty'));
  problems.push(...checkPki(value, [...byName.keys()]));
  const plan = { components: order, authorities, certificates, hooks };
  return { plan: problems.length > 0 ? undefined : plan, problems };
}

/** A field that is null is absent, but in `values` a null removes one of the chart's defaults. */
function withoutNullFields(document: Json): Json {
  const data = withoutNulls(document);
  listAt(data, 'components').forEach((component, index) => {
    const values = objectAt(document, 'components', index, 'values');
    if (values && isJsonObject(component)) component.values = values;
  });
  return data;
}

function checkNames(
  { name, needs, index }: PlanComponent,
  byName: ReadonlyMap<string, PlanComponent>,
): Problem[] {
  const problems = needs.flatMap((need, position) =>
    byName.has(need)
      ? []
      : errorAt(['needs', position], `there is no component '${need}'. ${suggest(need, byName)}`),
  );
  const first = byName.get(name)?.index;
  if (first === index) return problems;
  return [
    errorAt(['name'], `'${name}' is also the name of components[${first}]. Rename or remove one.`),
    ...problems,
  ];
}

function suggest(typed: string, byName: ReadonlyMap<string, unknown>): string {
  return didYouMean(typed, byName.keys()) ?? `The plan has: ${[...byName.keys()].join(', ')}.`;
}

/** Only these components. One that came after another by way of those left out still does. */
export function selectComponents(plan: Plan, names: readonly string[]): Plan {
  /** For each component, the nearest chosen ones at or before it. */
  const nearest = new Map<string, readonly string[]>();
  const components = plan.components.flatMap((component) => {
    const needs = [...new Set(component.needs.flatMap((need) => nearest.get(need) ?? []))];
    const chosen = names.includes(component.name);
    nearest.set(component.name, chosen ? [component.name] : needs);
    return chosen ? { ...component, needs } : [];
  });
  const unknown = names.find((name) => !nearest.has(name));
  if (unknown === undefined) return { ...plan, components };
  throw new BelayError('Usage', `the plan has no component '${unknown}'`, {
    remedy: suggest(unknown, nearest),
  });
}
