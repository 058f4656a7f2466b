import { checkCertificates, expectCertificates, type CertificateReport } from '@belay/certificates';
import { parseDuration } from '@belay/core';
import { duplicateReleases } from '@belay/upgrade-plan';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openHelmCluster, readClusterFlags } from '../helm/cluster.ts';
import { usage } from '../helm/policy.ts';
import type { CommonOptions } from '../options.ts';
import { loadPlan } from '../plans/load.ts';
import { warnOnce } from '../plans/warnings.ts';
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
  const source =
    options.plan === undefined
      ? undefined
      : { ...(await loadPlan({ ...options, plan: options.plan }, line, terminal)), planFile: options.plan };
  if (source) expectCertificates(source.plan.authorities, "leave --plan out to check the cluster's");
  await using cluster = await (source
    ? openPlanCluster(source.target, line, source.plan, terminal)
    : openHelmCluster(options, line));
  const duplicates = duplicateReleases(source?.plan.components ?? [], cluster.namespace);
  if (source && duplicates.length > 0) throw source.reject(duplicates);
  const { namespace } = options;
  const certificates = await checkCertificates(cluster, {
    source,
    within,
    namespace,
    onWarning: (warning) => warnOnce(terminal, warning),
  });

  const problems = certificates.flatMap(({ name, findings }) =>
    findings.map(({ message }) => `${name}: ${message}.`),
  );
  const heading = ['EXPIRES', 'LEFT', 'CERTIFICATE', 'SUBJECT', 'MANAGED BY', 'STATE'];
  if (options.output === 'json') terminal.json({ certificates, warnings: terminal.warnings });
  else
    terminal.result([
      ...table([heading, ...certificates.map(rowOf)]),
      ...(problems.length > 0 ? ['', ...new Set(problems)] : []),
    ]);
  return problems.length > 0 ? exitStatus.failed : exitStatus.done;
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
