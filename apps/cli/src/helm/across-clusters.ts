// Runs a command that only reads on several clusters. One that fails or is away does not hide the others.
import { errorCodes, Semaphore } from '@belay/core';
import { aboutCluster, expectAnswer, unlessAway } from '@belay/upgrade-plan';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import type { CommonOptions } from '../options.ts';
import { warnOnce } from '../plans/warnings.ts';
import type { Terminal } from '../terminal.ts';
import type { ClusterReader, ClusterReport } from './cluster-report.ts';
import type { OpenClusters, Opened } from './clusters.ts';
import { errorRecord } from './reports.ts';

export { openClusters } from './clusters.ts';

const concurrency = 4;
const statusByCategory = { input: exitStatus.badInput, work: exitStatus.failed, other: exitStatus.busy };
/** The first of these that any cluster has is the command's. */
const precedence = Object.values(statusByCategory);

export type ReportOfContext = ClusterReport & { readonly context: string };

export function readClusters<T>(
  { all }: OpenClusters<T>,
  terminal: Terminal,
  read: (reader: ClusterReader, target: Opened<T>) => Promise<ClusterReport>,
): Promise<ReportOfContext[]> {
  const turns = new Semaphore(concurrency);
  const probe = { until: 'answering' } as const;
  const readOne = async (target: Opened<T>): Promise<ClusterReport> => {
    const { context, connection } = target;
    await expectAnswer(connection, probe);
    return turns.run(async () => {
      // A copy, so that its Helm ends with its turn.
      await using cluster = connection.withAccess(connection.access);
      const onWarning = (warning: string, component?: string): void =>
        warnOnce(terminal, warning, component === undefined ? context : `${context}/${component}`);
      return await unlessAway(cluster, probe, () => read({ cluster, onWarning }, target));
    });
  };
  return Promise.all(
    all.map(async (target) => {
      const { context } = target;
      try {
        return { context, ...(await readOne(target)) };
      } catch (thrown) {
        const error = aboutCluster(thrown, context);
        const [document, lines] = [{ error: errorRecord(error) }, [`error: ${error.message}`]];
        return { context, status: statusByCategory[errorCodes[error.code]], document, lines };
      }
    }),
  );
}

export function showReports(
  reports: readonly ReportOfContext[],
  { output }: CommonOptions,
  terminal: Terminal,
): ExitStatus {
  if (output === 'json') {
    const clusters = reports.map(({ context, document }) => ({ context, ...document }));
    terminal.json({ clusters, warnings: terminal.warnings });
  } else
    terminal.result(
      reports
        .flatMap(({ context, lines, note }) => ['', `## ${context}`, ...(note ? [note] : lines)])
        .slice(1),
    );
  return precedence.find((status) => reports.some((report) => report.status === status)) ?? exitStatus.done;
}
