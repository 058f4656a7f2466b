import { BelayError } from '@belay/core';
import type { ComponentOutcome, Verdict } from '../outcome.ts';
import type { ComponentPreview } from '../preview.ts';
import type { FleetMember } from './member.ts';

/** The result of one cluster. */
export interface ClusterOutcome<Component = ComponentOutcome | ComponentPreview> {
  readonly context: string;
  readonly wave: string;
  /** `stopped`: its components are done, but its pause or its check was cut short. */
  readonly status: Verdict | 'unreachable' | 'stopped' | 'not-started';
  /** In the order of the member's components. */
  readonly components: readonly Component[];
  readonly check?: 'passed' | 'failed' | undefined;
  /** What went wrong, if it was not in a component. */
  readonly error?: BelayError | undefined;
}

export function notStarted({
  context,
  wave,
  cluster,
  components,
}: FleetMember): ClusterOutcome<ComponentOutcome> {
  return {
    context,
    wave: wave.name,
    status: 'not-started',
    components: components.map(({ name, namespace = cluster.namespace }) => ({
      name,
      namespace,
      action: 'not-started',
    })),
  };
}

export function unreachable(member: FleetMember, cause: unknown): ClusterOutcome<ComponentOutcome> {
  return { ...notStarted(member), status: 'unreachable', error: aboutCluster(cause, member.context) };
}

/** If a release of any cluster is in a state that only a person can resolve, the outcomes of not starting. */
export function blockedFleet(
  members: readonly (FleetMember & { readonly blocked?: readonly ComponentOutcome[] | undefined })[],
): ClusterOutcome<ComponentOutcome>[] | undefined {
  if (!members.some(({ blocked }) => blocked)) return undefined;
  return members.map((member) => ({
    ...notStarted(member),
    ...(member.blocked && { status: 'failed', components: member.blocked }),
  }));
}

export function verdictOfFleet(outcomes: readonly ClusterOutcome[]): Verdict {
  const statuses = new Set(outcomes.map(({ status }) => status));
  if (outcomes.every(({ status }) => status === 'done')) return 'done';
  const changed = outcomes.some(({ components }) =>
    components.some((one) => 'changed' in one && one.changed),
  );
  const failed = statuses.has('failed') || statuses.has('unreachable');
  return statuses.has('busy') && !changed && !failed ? 'busy' : 'failed';
}

/** The same error, with the cluster in its message. */
export function aboutCluster(thrown: unknown, context: string): BelayError {
  const error = BelayError.from(thrown);
  return error.about(error.object === undefined ? context : `${context}: ${error.object}`);
}
