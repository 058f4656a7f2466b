import { quantityOf, type Pod } from '@belay/core';
import type { ResourcesDuration } from '@belay/workflow';

/** What Argo takes a container to use if it asks for nothing, and the amounts that count as one unit. */
const defaults = { cpu: '100m', memory: '100Mi' };
const units = new Map([
  ['memory', '100Mi'],
  ['storage', '10Gi'],
  ['ephemeral-storage', '10Gi'],
]);

/** A container that is still running counts until `now`. Undefined if none has started. */
export function resourcesDurationOf({ spec, status }: Pod, now: number): ResourcesDuration | undefined {
  const statuses = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  if (!statuses.some(({ state }) => state?.running ?? state?.terminated)) return undefined;
  const total = new Map<string, number>();
  for (const { name, resources } of [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])]) {
    const { running, terminated } = statuses.find((each) => each.name === name)?.state ?? {};
    const end = Date.parse(terminated?.finishedAt ?? '') || now;
    // A container that could not be started has the start of the epoch.
    const start = Date.parse((terminated ?? running)?.startedAt ?? '') || end;
    for (const [resource, amount] of Object.entries({
      ...defaults,
      ...resources?.limits,
      ...resources?.requests,
    })) {
      const seconds =
        (Math.max(end - start, 0) * quantityOf(amount)) / quantityOf(units.get(resource) ?? '1') / 1000;
      total.set(resource, (total.get(resource) ?? 0) + (Math.floor(seconds) || 0));
    }
  }
  return Object.fromEntries(total);
}
