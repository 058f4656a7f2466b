// What a version of Kubernetes makes Helm refuse in a release: removed APIs, and the chart's `kubeVersion`.
import type { CallOptions } from '@belay/kube';
import type { HelmCluster } from '../cluster/helm-cluster.ts';
import { ignoreStatus } from '../cluster/ignore.ts';
import { presentVersion, targetVersion, type KubeVersion } from '../compatibility/kube-version.ts';
import { satisfies } from '../compatibility/version-constraint.ts';
import { hooksInUse, removedApiProblem, revisionsInUse } from '../live/apis.ts';
import { ServedApis } from '../live/served-apis.ts';
import { successorOf } from '../live/successors.ts';
import type { ApiKind } from '../manifests/manifest.ts';
import type { History } from '../records/history.ts';
import type { HelmHook, Revision } from '../records/revision.ts';
import { commandsFor } from './commands.ts';
import type { ReleaseProblem } from './problem.ts';

export interface Compatibility {
  /** What stops every upgrade, whatever the chart. */
  readonly blocker: ReleaseProblem | undefined;
  readonly others: readonly ReleaseProblem[];
}

/** Undefined if no version was asked for. Throws for one that is unknown, or older than the cluster's. */
export async function findTargetVersion(
  cluster: HelmCluster,
  asked: string | undefined,
  calls: CallOptions,
): Promise<KubeVersion | undefined> {
  return asked === undefined ? undefined : targetVersion(asked, await versionOf(cluster, calls));
}

async function versionOf(cluster: HelmCluster, calls: CallOptions): Promise<KubeVersion | undefined> {
  return presentVersion((await cluster.kubernetesVersion(calls).catch(ignoreStatus(403))) ?? '');
}

/** Holds releases to the target version, or else to the cluster's. That one is asked for only if it matters. */
export function compatibilityChecker(
  cluster: HelmCluster,
  calls: CallOptions,
  target: KubeVersion | undefined,
): (history: History) => Promise<Compatibility> {
  const served = new ServedApis({ client: cluster.client, calls }, target);
  let present: Promise<KubeVersion | undefined> | undefined;
  const findVersion = async (): Promise<KubeVersion | undefined> =>
    target ?? (present ??= versionOf(cluster, calls));
  const waitsOf = async (apis: readonly ApiKind[]): Promise<string[]> => {
    const ahead = apis.filter((api) => served.isRemovedAhead(api));
    const successors = await Promise.all(ahead.map((api) => successorOf(served, api)));
    return successors.flatMap((successor) => (successor.action === 'wait' ? successor.reason : []));
  };

  return async (history) => {
    const revisions = revisionsInUse(history);
    const problemIn = async (
      parts: readonly Revision[] | readonly HelmHook[],
      commands?: readonly string[],
    ): Promise<ReleaseProblem | undefined> => {
      const apis = await served.removedIn(parts);
      if (apis.length === 0) return undefined;
      const facts = {
        version: await findVersion(),
        waits: await waitsOf(apis),
        ...(commands && { commands }),
      };
      return removedApiProblem(apis, history, facts);
    };
    const hooks: HelmHook[] = [];
    for (const hook of revisions.flatMap(hooksInUse)) {
      if ((await served.removedIn([hook])).length > 0) hooks.push(hook);
    }
    const newest = revisions.at(-1);
    const version = newest?.fields.chart?.metadata?.kubeVersion ? await findVersion() : undefined;
    const others = [
      hooks.length > 0 ? await problemIn(hooks, commandsThatRun(hooks)) : undefined,
      newest && version && chartProblem(history, newest, version),
    ];
    return { blocker: await problemIn(revisions), others: others.filter((problem) => problem !== undefined) };
  };
}

function commandsThatRun(hooks: readonly HelmHook[]): string[] {
  const events = hooks.flatMap((hook) => hook.events).join(' ');
  return Object.entries({ rollback: 'helm rollback', delete: 'helm uninstall', test: 'helm test' })
    .filter(([event]) => events.includes(event))
    .map(([, command]) => command);
}

/** Helm goes by the top chart alone, and only in an install or an upgrade: a subchart's `kubeVersion` has no effect. */
function chartProblem(history: History, newest: Revision, version: KubeVersion): ReleaseProblem | undefined {
  const { name, version: chartVersion, kubeVersion = '' } = newest.fields.chart?.metadata ?? {};
  if (satisfies(version, kubeVersion)) return undefined;
  const suffix = satisfies({ ...version, prerelease: '' }, kubeVersion) ? " with a vendor's suffix" : '';
  return {
    reason: `its chart ${name}-${chartVersion} requires kubeVersion ${kubeVersion}, so Helm refuses that chart on Kubernetes 1.${version.minor}${suffix}`,
    remedy: `Upgrade to a version of the chart that allows it: ${commandsFor(history).belay('upgrade', history.name, 'CHART')}`,
  };
}
