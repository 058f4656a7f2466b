import type { SynchronizationStatus } from './types.ts';

/** The ids of the locks that each holder has. A holder is `NAMESPACE/WORKFLOW` or `NAMESPACE/WORKFLOW/NODE`. */
export function heldLocksIn({ mutex, semaphore }: SynchronizationStatus = {}): Map<string, string[]> {
  const held = new Map<string, string[]>();
  const add = (holder: string, id: string): unknown => held.set(holder, [...(held.get(holder) ?? []), id]);
  for (const { mutex: id, holder = '' } of mutex?.holding ?? []) add(holder, id);
  for (const { semaphore: id, holders = [] } of semaphore?.holding ?? [])
    for (const holder of holders) add(holder, id);
  return held;
}
