import { checkCertificates, expectCertificates, type CertificateReport } from '@belay/certificates';
import { parseDuration } from '@belay/core';
import type { HelmCluster } from '@belay/helm-recovery';
import { duplicateReleases, type Plan } from '@belay/upgrade-plan';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openClusters, readClusters, showReports } from '../helm/across-clusters.ts';
import { showReport, type ClusterReader, type ClusterReport } from '../helm/cluster-report.ts';
import { openHelmCluster, readClusterFlags } from '../helm/cluster.ts';
import { usage } from '../helm/policy.ts';
import type { CommonOptions } from '../options.ts';
import { loadTargets } from '../plans/load.ts';
import { warnOnce } from '../plans/warnings.ts';
import { forContext } from '../several-contexts.ts';
import { table } from '../table.ts';
import type { Terminal } from '../terminal.ts';
import { openPlanCluster } from './cluster.ts';

export interface CertsCheckOptions extends CommonOptions {
  readonly plan?: string | undefined;
  readonly environment?: string | undefined;
  readonly within: string;
}

export async function check(
  args: string[],
  options: CertsCheckOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const line = readClusterFlags(args);
  const within = parseDuration(options.within, { days: true });
  if (options.plan === undefined && options.environment !== undefined)
    throw usage("--environment chooses one of a plan's", 'Add --plan, or leave it out.');
  const { plan: planFile, contexts, namespace } = options;
  const loaded =
    planFile === undefined ? undefined : await loadTargets({ ...options, plan: planFile }, line, terminal);
  const [first] = loaded?.targets ?? [];
  if (first) expectCertificates(first.plan.authorities, "leave --plan out to check the cluster's");
  const expectDistinct = (plan: Plan | undefined, cluster: HelmCluster): void => {
    const duplicates = duplicateReleases(plan?.components ?? [], cluster.namespace);
    if (loaded && duplicates.length > 0) throw loaded.reject(duplicates);
  };
  const read = async (
    { cluster, onWarning }: ClusterReader,
    plan: Plan | undefined,
  ): Promise<ClusterReport> => {
    const source = plan && planFile !== undefined ? { plan, planFile } : undefined;
    return reportOn(await checkCertificates(cluster, { source, within, namespace, onWarning }));
  };

  if (!contexts && !loaded?.isForSeveral) {
    await using cluster = await (first
      ? openPlanCluster(first.target, line, first.plan, terminal)
      : openHelmCluster(options, line));
    expectDistinct(first?.plan, cluster);
    const onWarning = (warning: string): void => warnOnce(terminal, warning);
    return showReport(await read({ cluster, onWarning }, first?.plan), options, terminal);
  }
  const targets: readonly { target: CommonOptions; plan?: Plan }[] =
    loaded?.targets ?? contexts?.map((context) => ({ target: forContext(options, context) })) ?? [];
  await using clusters = await openClusters(targets, line);
  for (const { plan, connection } of clusters.all) expectDistinct(plan, connection);
  const reports = await readClusters(clusters, terminal, (reader, { plan }) => read(reader, plan));
  return showReports(reports, options, terminal);
}

function reportOn(certificates: readonly CertificateReport[]): ClusterReport {
  const problems = certificates.flatMap(({ name, findings }) =>
    findings.map(({ message }) => `${name}: ${message}.`),
  );
  const heading = ['EXPIRES', 'LEFT', 'CERTIFICATE', 'SUBJECT', 'MANAGED BY', 'STATE'];
  return {
    status: problems.length > 0 ? exitStatus.failed : exitStatus.done,
    document: { certificates },
    lines: [
      ...table([heading, ...certificates.map(rowOf)]),
      ...(problems.length > 0 ? ['', ...new Set(problems)] : []),
    ],
  };
}

function rowOf({ notAfter, name, subject, managedBy = '-', findings }: CertificateReport): string[] {
  const days = notAfter && Math.floor((Date.parse(notAfter) - Date.now()) / 86_400_000);
  const state = [...new Set(findings.map(({ code }) => code))].join(',') || 'ok';
  return [
    notAfter?.slice(0, 10) ?? '-',
    typeof days === 'number' && days >= 0 ? `${days}d` : '-',
    name,
    subject || '-',
    managedBy,
    state,
  ];
}
