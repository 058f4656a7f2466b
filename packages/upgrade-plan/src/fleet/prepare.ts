// The checks of a whole fleet before any cluster changes, and its dry run. Nothing here writes to a cluster.
import { dirname } from 'node:path';
import { mapConcurrently, Semaphore, type BelayError, type Problem } from '@belay/core';
import { loadComponents, SharedSources, type ReadyComponent } from '@belay/plan-components';
import { blockedOutcomes, verdictOfPreviews, type ComponentOutcome } from '../outcome.ts';
import { previewPlan, type ComponentPreview } from '../preview.ts';
import { missingPrograms } from './check.ts';
import { ClusterIdentities, expectDistinctServers } from './distinct.ts';
import { inspectMember, type FleetMember, type FleetOptions } from './member.ts';
import { aboutCluster, notStarted, unreachable, type ClusterOutcome } from './outcome.ts';
import { expectAnswer, isAway, unlessAway } from './reachability.ts';

/** How many clusters are checked at once. Each may run several Helms. */
const checkConcurrency = 3;

export interface CheckedMember extends FleetMember {
  /** Why its releases could not be looked at yet. Its inputs have been checked all the same. */
  readonly outage?: BelayError | undefined;
  /** Its outcomes, if a release is in a state that only a person can resolve. */
  readonly blocked?: readonly ComponentOutcome[] | undefined;
  /** In a dry run. */
  readonly previews?: readonly ComponentPreview[] | undefined;
}

/** Valid until the first member's cluster is closed. */
export interface PreparedFleet {
  readonly members: readonly CheckedMember[];
  readonly shared: SharedSources;
  readonly identities: ClusterIdentities;
}

type CheckOptions = FleetOptions & { readonly dryRun?: boolean | undefined };

interface ClusterProblems {
  readonly context: string;
  readonly problems: readonly Problem[];
}

/** Reads the inputs of every cluster, and inspects the releases of each that answers. `fleet` is undefined on any problem. */
export async function prepareFleet(
  members: readonly [FleetMember, ...FleetMember[]],
  options: CheckOptions,
): Promise<{ fleet: PreparedFleet | undefined; problems: Problem[] }> {
  expectDistinctServers(members);
  const folder = dirname(options.planFile);
  const common = {
    shared: new SharedSources(members[0].cluster, folder),
    identities: new ClusterIdentities(),
  };
  const turns = new Semaphore(checkConcurrency);
  const results = await mapConcurrently(members, members.length, async (member) => {
    try {
      // A cluster that does not answer takes no turn from the others meanwhile.
      const outage = await expectAnswer(member.cluster, { until: 'ready' }).then(() => undefined, outageOf);
      return await turns.run(() => checkMember({ ...member, outage }, common, options));
    } catch (error) {
      throw aboutCluster(error, member.context);
    }
  });
  const problems = [
    ...mergeProblems(results),
    ...(await missingPrograms(new Set(members.map(({ wave }) => wave)), folder)),
  ];
  return { fleet: problems.length > 0 ? undefined : { ...common, members: results }, problems };
}

async function checkMember(
  member: CheckedMember,
  { shared, identities }: Omit<PreparedFleet, 'members'>,
  options: CheckOptions,
): Promise<CheckedMember & ClusterProblems> {
  const { context, cluster, components } = member;
  await using copy = cluster.withAccess(cluster.access);
  const folder = dirname(options.planFile);
  const { loaded, problems: unreadable } = await loadComponents(copy, components, { folder, shared });
  if (loaded === undefined || member.outage) return { ...member, problems: unreadable };
  const probe = { until: 'ready' } as const;
  const preview = (ready: readonly ReadyComponent[]): Promise<ComponentPreview[]> =>
    previewPlan(ready, (id, warning) => options.onWarning(`${context}/${id}`, warning), options.policy);
  try {
    await unlessAway(copy, probe, (signal) => identities.expectDistinct(context, copy, signal));
    const { ready, problems } = await inspectMember(member, copy, loaded, options);
    if (ready === undefined) return { ...member, problems };
    const blocked = blockedOutcomes(ready);
    const previews =
      options.dryRun && !blocked ? await unlessAway(copy, probe, () => preview(ready)) : undefined;
    options.onInspected(context, ready);
    return { ...member, problems, blocked, previews };
  } catch (error) {
    return { ...member, problems: [], outage: outageOf(error) };
  }
}

/** Rethrows any other error. */
function outageOf(thrown: unknown): BelayError {
  if (isAway(thrown)) return thrown;
  throw thrown;
}

/** Each problem once, with the clusters that have it. */
export function mergeProblems(all: readonly ClusterProblems[]): Problem[] {
  const merged = new Map<string, { problem: Problem; contexts: string[] }>();
  for (const { context, problems } of all) {
    for (const problem of problems) {
      const key = JSON.stringify([problem.path, problem.message]);
      const entry = merged.get(key) ?? { problem, contexts: [] };
      entry.contexts.push(context);
      merged.set(key, entry);
    }
  }
  return [...merged.values()].map(({ problem, contexts }) => ({
    ...problem,
    message: `for ${contexts.join(', ')}: ${problem.message}`,
  }));
}

/** The outcomes of a fleet that was prepared with `dryRun`. */
export function previewFleet({ members }: PreparedFleet): ClusterOutcome[] {
  return members.map((member) =>
    member.previews
      ? { ...notStarted(member), status: verdictOfPreviews(member.previews), components: member.previews }
      : unreachable(member, member.outage),
  );
}
