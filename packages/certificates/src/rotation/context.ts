import { parseDuration } from '@belay/core';
import type { ReadyComponent } from '@belay/plan-components';
import type { UpgradePolicy } from '../delivery/helm-upgrade.ts';
import type { PlanScope } from '../inventory/snapshot.ts';
import type { StaticPod } from '../inventory/static-pods.ts';
import type { JournalFile } from '../phases/journal.ts';
import type { CheckedRelease, ReleaseContext } from '../preflight/release.ts';

/** Everything that a rotation works with once it has been checked. */
export interface RotationContext extends PlanScope, ReleaseContext {
  readonly journalFile: JournalFile;
  readonly ready: readonly ReadyComponent[];
  readonly policy: UpgradePolicy;
  /** Whether the authority in the admin's kubeconfig is to be updated. */
  readonly updatesKubeconfig: boolean;
  readonly staticPods: readonly StaticPod[];
  /** Whether the API server could not be used at the start. Only a renewal of the nodes' files goes on without it. */
  readonly isDown: boolean;
  /** By component. A release at any other revision than the one here was changed by someone else. */
  readonly checked: Map<string, CheckedRelease>;
}

const defaultTimeout = 5 * 60_000;

/** How long a wait may last: the timeout of the component `id`, or else the longest of any component. */
export function timeoutOf({ ready }: RotationContext, id?: string): number {
  const own = ready.filter(({ component }) => component.id === id);
  const timeouts = (own.length > 0 ? own : ready).map(
    ({ component: { timeout } }) => (timeout ? parseDuration(timeout) : 0) || defaultTimeout,
  );
  return timeouts.length > 0 ? Math.max(...timeouts) : defaultTimeout;
}
