import { describeWritten, expectCertificates, writeValues } from '@belay/certificates';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openHelmCluster, readClusterFlags } from '../helm/cluster.ts';
import { loadPlan, type PlanFileOptions } from '../plans/load.ts';
import { warnOnce } from '../plans/warnings.ts';
import type { Terminal } from '../terminal.ts';

export interface WriteValuesOptions extends PlanFileOptions {
  readonly dryRun?: boolean | undefined;
}

/** `belay certs write-values` */
export async function writeValuesBack(
  args: string[],
  options: WriteValuesOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const line = readClusterFlags(args);
  const { plan, target, reject } = await loadPlan(options, line, terminal);
  if (!plan.serviceAccountKey) expectCertificates(plan.authorities);
  await using cluster = await openHelmCluster(target, line);
  const { dryRun = false } = options;
  const written = await writeValues(cluster, plan, {
    dryRun,
    reject,
    planFile: options.plan,
    onProgress: (message) => terminal.note(message),
    onWarning: (warning) => warnOnce(terminal, warning),
  });
  const lines = written.map((file) => `${dryRun ? 'Would write' : 'Wrote'} ${describeWritten(file)}.`);
  if (options.output === 'json') terminal.json({ dryRun, written, warnings: terminal.warnings });
  else terminal.result(lines.length > 0 ? lines : ['The values lack nothing that a rotation has deployed.']);
  return exitStatus.done;
}
