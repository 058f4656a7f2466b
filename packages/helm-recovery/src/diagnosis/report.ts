import { BelayError } from '@belay/core';
import type { CallOptions } from '@belay/kube';
import type { HelmCluster } from '../cluster/helm-cluster.ts';
import type { KubeVersion } from '../compatibility/kube-version.ts';
import { blockingHooks, leftoverHookProblem } from '../live/hooks.ts';
import { readHistory, releaseIn, type History, type ReleaseId } from '../records/history.ts';
import { listHistories } from '../records/listing.ts';
import type { Driver, Revision } from '../records/revision.ts';
import { compatibilityChecker, findTargetVersion } from './compatibility.ts';
import { diagnose, stateOf, type Diagnosis, type ReleaseState } from './diagnose.ts';

/** A release and what is wrong with it. It holds no values, so it is safe to show. */
export interface ReleaseReport extends ReleaseId, Diagnosis {
  readonly driver: Driver;
  readonly revision: number | undefined;
  readonly chart: string | undefined;
  readonly appVersion: string | undefined;
  /** When its newest record was last written, by the server's clock. */
  readonly updated: string | undefined;
}

/** Whether anything about it calls for attention. An uninstall that kept the history does not. */
export function hasFinding({ state, remedy, findings }: ReleaseReport): boolean {
  return findings.length > 0 || (remedy !== undefined && state !== 'uninstalled');
}

export interface ListReleasesOptions extends Pick<CallOptions, 'signal' | 'onWarning'> {
  readonly allNamespaces?: boolean | undefined;
  /** Instead of the cluster's. */
  readonly namespace?: string | undefined;
  /** Report what would be wrong once the cluster runs this version of Kubernetes, such as `1.34`. */
  readonly kubeVersion?: string | undefined;
}

/** The releases in the cluster's namespace, or in all, under either driver. Needs no `helm` program. */
export async function listReleases(
  cluster: HelmCluster,
  options: ListReleasesOptions = {},
): Promise<ReleaseReport[]> {
  const namespace = options.allNamespaces ? undefined : (options.namespace ?? cluster.namespace);
  const target = await findTargetVersion(cluster, options.kubeVersion, options);
  const histories = await listHistories(cluster, namespace, options);
  const reports = await Promise.all(histories.map(reporter(cluster, options, target)));
  return reports.filter(({ state }) => state !== 'absent');
}

export async function inspectRelease(
  cluster: HelmCluster,
  { name, namespace }: { readonly name: string; readonly namespace?: string | undefined },
  calls: Pick<CallOptions, 'signal' | 'onWarning'> = {},
): Promise<ReleaseReport> {
  return reporter(cluster, calls)(await readHistory(cluster, releaseIn(cluster, name, namespace), calls));
}

/** One revision, without its values, its manifest or Helm's description, which may quote either. */
export interface RevisionSummary {
  readonly revision: number;
  readonly state: ReleaseState;
  readonly chart: string | undefined;
  readonly appVersion: string | undefined;
  readonly updated: string;
}

/** A release's report with its revisions, newest first. */
export async function releaseWithHistory(
  cluster: HelmCluster,
  { name, namespace }: ReleaseId,
  calls: Pick<CallOptions, 'signal' | 'onWarning'> = {},
): Promise<ReleaseReport & { readonly history: RevisionSummary[] }> {
  const history = await readHistory(cluster, releaseIn(cluster, name, namespace), calls);
  const summaries = history.revisions.map((each) => ({ ...summaryOf(each), state: stateOf(each) }));
  return { ...(await reporter(cluster, calls)(history)), history: summaries.toReversed() };
}

function summaryOf(revision: Revision): Omit<RevisionSummary, 'state'> {
  const { name, version, appVersion } = revision.fields.chart?.metadata ?? {};
  const updated = new Date(revision.lastWrittenAt).toISOString().replace(/\.\d+/, '');
  return { revision: revision.number, chart: name && `${name}-${version}`, appVersion, updated };
}

/** Makes reports: the diagnosis, and what only the cluster can tell, such as removed APIs and leftover hooks. */
export function reporter(
  cluster: HelmCluster,
  calls: CallOptions,
  target?: KubeVersion,
): (history: History) => Promise<ReleaseReport> {
  const { client } = cluster;
  const checkCompatibility = compatibilityChecker(cluster, calls, target);
  return async (history) => {
    const { name, namespace, driver } = history;
    const newest = history.revisions.at(-1);
    let diagnosis = diagnose(history);
    const findings = [...diagnosis.findings];
    try {
      const { blocker, others } = await checkCompatibility(history);
      if (blocker && diagnosis.blocked) findings.push(blocker);
      else if (blocker) diagnosis = { ...diagnosis, blocked: true, ...blocker };
      findings.push(...others);
      if (newest && diagnosis.state !== 'deployed')
        for (const hook of await blockingHooks({ client, namespace, calls }, newest))
          findings.push(leftoverHookProblem(hook, history));
    } catch (error) {
      // One unreadable manifest must not hide every other release.
      if (!(error instanceof BelayError) || error.code !== 'ReleaseStuck') throw error;
      findings.push({ reason: error.reason, remedy: error.remedy ?? '' });
    }
    const absent = { revision: undefined, chart: undefined, appVersion: undefined, updated: undefined };
    return { name, namespace, driver, ...(newest ? summaryOf(newest) : absent), ...diagnosis, findings };
  };
}
