import { dirname, resolve } from 'node:path';
import { OperationContext, type HelmCluster } from '@belay/helm-recovery';
import { hasStatus } from '@belay/kube';
import { ClusterSession } from '../cluster/session.ts';
import { probe, type ProbeResult } from '../cluster/tls-probe.ts';
import { isAmong } from '../files/kubeconfig-file.ts';
import { tlsSecrets } from '../inventory/cluster-pems.ts';
import { allLocations, describeLocation, isOnNodesOnly } from '../inventory/locations.ts';
import { readSnapshot, type PlanScope } from '../inventory/snapshot.ts';
import { readAddress } from '../schema/notation.ts';
import type { PkiPlan } from '../schema/schema.ts';
import { whyNotDeployed } from '../verify/deployed.ts';
import { pemBlocks } from '../x509/pem.ts';
import { clusterTargets, kubeconfigTargets } from './cluster-targets.ts';
import { planTargets, readablePem } from './plan-targets.ts';
import { reportsOn, sortedByExpiry, type CertificateReport, type CheckTarget } from './report.ts';

export interface CertificateCheckOptions {
  /** Without a plan, the cluster's certificates are checked. */
  readonly source?: { readonly plan: PkiPlan; readonly planFile: string } | undefined;
  /** Without a plan: the one namespace whose Secrets, ConfigMaps and Services count. */
  readonly namespace?: string | undefined;
  /** A certificate is flagged if it expires within this many milliseconds. */
  readonly within: number;
  readonly onWarning: (warning: string) => void;
}

/** A check may run from cron, so it does not wait long for an unreachable API server. */
const deadline = 60_000;

/** Every certificate, sorted by expiry, with what is wrong with it. Writes nothing. */
export async function checkCertificates(
  cluster: HelmCluster,
  options: CertificateCheckOptions,
): Promise<CertificateReport[]> {
  const { source, namespace, within, onWarning } = options;
  const session = new ClusterSession(cluster, new OperationContext('the check', { deadline, onWarning }));
  const targets = await (source
    ? observePlan({ session, plan: source.plan, folder: dirname(resolve(source.planFile)) })
    : clusterTargets(session, namespace));
  return sortedByExpiry(targets.flatMap((target) => reportsOn(target, { now: Date.now(), within })));
}

async function observePlan(scope: PlanScope): Promise<CheckTarget[]> {
  const { session, plan } = scope;
  const snapshot = await readSnapshot(scope);
  const secrets = isOnNodesOnly(plan) && (await session.isDown()) ? [] : await tlsSecrets(session);
  const undeployed = new Map<string, string>();
  for (const location of allLocations(plan)) {
    const pem = readablePem(snapshot, location);
    if ('file' in location || pemBlocks(pem).length === 0) continue;
    try {
      const reason = await whyNotDeployed(session, snapshot.release(location.component), pem);
      if (reason !== undefined) undeployed.set(describeLocation(location), reason);
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      session.warn(`${error.object} was not looked at, since you may not read it`);
    }
  }
  const served = new Map<string, ProbeResult[]>();
  for (const { name, servedAt = [] } of plan.certificates)
    for (const address of servedAt.flatMap((text) => readAddress(text) ?? []))
      served.set(name, [...(served.get(name) ?? []), ...(await probe(session, address))]);
  const isListed = plan.authorities.some(({ trustedBy }) => trustedBy?.some(({ kubeconfig }) => kubeconfig));
  const targets = planTargets(plan, { snapshot, secrets, undeployed, served });
  const hasRows = (file: string | undefined): boolean => isAmong(file, snapshot.kubeconfigs, scope.folder);
  return isListed ? [...targets, ...(await kubeconfigTargets(session, hasRows))] : targets;
}
