// Narrows a plan to an environment or a cluster, and to some of its components.
import { BelayError, matchesSelector, parseSelector } from '@belay/core';
import { findComponent, type PlanComponent } from '@belay/plan-components';
import { findEnvironment, type Environment } from './environments.ts';
import type { FleetCluster } from './fleet/fleet.ts';
import type { Plan } from './plan.ts';
import { withOverrides, type Overrides } from './settings.ts';

/** The plan as that environment has it, without the components that are not enabled there. */
export function inEnvironment(
  plan: Plan,
  name: string | undefined,
): { plan: Plan; environment: Environment | undefined } {
  const environment = findEnvironment(plan.environments, name);
  return { environment, plan: overridden(plan, [environment?.settings]) };
}

/** The same for a cluster of a fleet, whose own settings go over those of its environment. */
export function inCluster(plan: Plan, { environment, settings }: FleetCluster): Plan {
  return overridden(plan, [environment?.settings, settings]);
}

function overridden(plan: Plan, layers: readonly (Overrides | undefined)[]): Plan {
  const components = layers.reduce(withOverrides, plan.components);
  return keeping({ ...plan, components }, ({ enabled = true }) => enabled);
}

/** Keeps only the components that are named, and those that match any of the label selectors. */
export function selectComponents(
  plan: Plan,
  references: readonly string[],
  selectors: readonly string[] = [],
): Plan {
  const named = references.map((reference) => {
    const found = findComponent(reference, plan.components);
    if (found.id !== undefined) return found.id;
    throw new BelayError('Usage', `the plan has ${found.reason}`, { remedy: found.remedy });
  });
  const ids = new Set([...named, ...selectors.flatMap((selector) => matching(plan, selector))]);
  return keeping(plan, ({ id }) => ids.has(id));
}

function matching({ components }: Plan, selector: string): string[] {
  const requirements = parseSelector(selector);
  if (requirements.length === 0)
    throw new BelayError('Usage', 'the selector is empty', {
      remedy: 'Give one such as tier=web, or leave the option out.',
    });
  const found = components.filter(({ name, namespace, labels }) =>
    matchesSelector(requirements, { name, ...(namespace && { namespace }), ...labels }),
  );
  if (found.length > 0) return found.map(({ id }) => id);
  const known = new Set(
    components.flatMap(({ labels = {} }) => Object.entries(labels).map((pair) => pair.join('='))),
  );
  const remedy = `Besides name and namespace, the plan's labels are: ${[...known].join(', ') || 'none'}.`;
  throw new BelayError('Usage', `no component matches '${selector}'`, { remedy });
}

/** An order that two components had through omitted ones is preserved. */
function keeping(plan: Plan, isChosen: (component: PlanComponent) => boolean): Plan {
  /** For each component, the nearest chosen ones at or before it. */
  const nearest = new Map<string, readonly string[]>();
  const components = plan.components.flatMap((component) => {
    const needs = [...new Set(component.needs.flatMap((need) => nearest.get(need) ?? []))];
    const chosen = isChosen(component);
    nearest.set(component.id, chosen ? [component.id] : needs);
    return chosen ? { ...component, needs } : [];
  });
  return { ...plan, components };
}
