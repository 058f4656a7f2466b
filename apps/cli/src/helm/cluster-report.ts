import type { HelmCluster } from '@belay/helm-recovery';
import type { ExitStatus } from '../exit-status.ts';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';

/** What a command that only reads has found in one cluster. */
export interface ClusterReport {
  readonly status: ExitStatus;
  /** Its JSON document, but for the warnings. */
  readonly document: object;
  readonly lines: readonly string[];
  /** For standard error, when there is nothing to list. */
  readonly note?: string | undefined;
}

export interface ClusterReader {
  readonly cluster: HelmCluster;
  readonly onWarning: (warning: string, component?: string) => void;
}

export function showReport(report: ClusterReport, { output }: CommonOptions, terminal: Terminal): ExitStatus {
  if (output === 'json') terminal.json({ ...report.document, warnings: terminal.warnings });
  else if (report.note === undefined) terminal.result(report.lines);
  else terminal.note(report.note);
  return report.status;
}
