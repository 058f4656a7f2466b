import { BelayError } from '@belay/core';
import { describeCycle, orderOrCycle } from '@belay/workflow';
import { keyOf, type ComponentDraft } from './draft.ts';

/** Each after all that it needs, and otherwise as given. Rejects a cycle, and a release that is there twice. */
export function inOrder(components: readonly ComponentDraft[], origin: string): ComponentDraft[] {
  const invalid = (reason: string, remedy: string): BelayError =>
    new BelayError('InvalidManifest', reason, { object: origin, remedy });
  const byKey = new Map(components.map((component) => [keyOf(component), component]));
  const twice = components.find((component) => byKey.get(keyOf(component)) !== component);
  if (twice)
    throw invalid(
      `the release ${keyOf(twice)} is there twice`,
      'Narrow the input to one cluster and one environment.',
    );
  const { order, cycle } = orderOrCycle(components, ({ needs = [] }) =>
    needs.flatMap((need) => byKey.get(keyOf(need)) ?? []),
  );
  if (cycle)
    throw invalid(
      `its releases need each other: ${describeCycle(cycle.map(keyOf))}`,
      'Remove one of the needs.',
    );
  return order.map((component) => ({
    ...component,
    needs: component.needs?.filter((need) => byKey.has(keyOf(need))),
  }));
}
