import { dirname, resolve } from 'node:path';
import { OperationContext, type HelmCluster } from '@belay/helm-recovery';
import { Site } from '../cluster/session.ts';
import type { PkiPlan } from '../schema/schema.ts';
import { clusterSpecimens } from './cluster-targets.ts';
import { planSpecimens } from './plan-targets.ts';
import { byExpiry, reportsOn, type Report } from './report.ts';

export interface CheckOptions {
  /** Without one, the cluster's certificates are checked. */
  readonly source?: { readonly plan: PkiPlan; readonly planFile: string } | undefined;
  /** Without a plan: the one namespace whose Secrets, ConfigMaps and Services count. */
  readonly namespace?: string | undefined;
  /** Milliseconds before its expiry from which a certificate is flagged. */
  readonly within: number;
  readonly onWarning: (warning: string) => void;
}

/** A check may run from cron, so it does not wait long for an API server that is away. */
const deadline = 60_000;

/** Every certificate, by expiry, with what is wrong with it. Writes nothing. */
export async function checkCertificates(cluster: HelmCluster, options: CheckOptions): Promise<Report[]> {
  const { source, namespace, within } = options;
  const site = new Site(cluster, new OperationContext('the check', deadline, options));
  const specimens = await (source
    ? planSpecimens(site, source.plan, dirname(resolve(source.planFile)))
    : clusterSpecimens(site, namespace));
  return byExpiry(specimens.flatMap((specimen) => reportsOn(specimen, { now: Date.now(), within })));
}
