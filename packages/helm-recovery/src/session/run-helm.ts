import { watchForOutage } from '../cluster/api-server.ts';
import { writerLabelFor } from '../diagnosis/writer.ts';
import { classify, finalError, isTimeout, isTooLarge, knownCause, oneLine } from '../helm/failure.ts';
import { largestStoredFiles } from '../inputs/chart-files.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { unavailableApis } from '../live/apis.ts';
import { unreadyIn } from '../live/workloads.ts';
import type { HelmExit } from '../process/watchdog-protocol.ts';
import type { History } from '../records/history.ts';
import { nextRevisionNumber } from '../records/lineage.ts';
import type { Revision } from '../records/revision.ts';
import { redactFor } from '../redaction/redact.ts';
import { revisionsWritten, type HelmFailure, type HelmSuccess } from './outcome.ts';
import type { ReleaseSession } from './release-session.ts';

export interface HelmCommand {
  readonly verb: 'install' | 'upgrade' | 'rollback';
  readonly flags: readonly string[];
  /** The chart, or the revision to roll back to. */
  readonly operand: string;
  /** The upgrade whose values must be kept out of messages. A rollback has none. */
  readonly upgrade?: PreparedUpgrade | undefined;
  /** Done while Helm runs. If it fails, the attempt does not. */
  readonly meanwhile?: () => Promise<void>;
}

/** Runs a Helm that changes the release, once. */
export async function runHelm(
  session: ReleaseSession,
  before: History,
  command: HelmCommand,
): Promise<HelmSuccess | HelmFailure> {
  const { cluster, release } = session;
  const { verb, upgrade } = command;
  const helm = await cluster.helm();
  const number = nextRevisionNumber(before);
  const labelled = verb !== 'rollback' && (await helm.version).takesLabels;
  await session.noteIntent(labelled ? undefined : number);
  const labels = labelled ? [`--labels=${writerLabelFor(number, session.writer)}`] : [];
  const words = [verb, ...command.flags, ...labels, `--namespace=${release.namespace}`];
  const env = { HELM_DRIVER: before.driver };
  const call = { ...session.signals, supervise: session.pauseWhileLeaseInDoubt, writes: true, env };

  session.warnOfLeftoverHooks();
  const hadChanged = session.changed;
  session.changed = true;
  const [run] = await Promise.all([
    watchForOutage(cluster.client, helm.run(words, [release.name, command.operand], call)),
    command.meanwhile?.().catch(() => {}),
  ]);
  const { status, stderr } = run.result;
  const outage = (await session.untilServerReady()) || run.outage;
  const history = await session.history();
  const { written, deployed } = revisionsWritten(history, number, run.result, session.writer);
  if (!written?.isPending) await session.noteIntent(undefined);
  session.changed = hadChanged || status === 0 || written !== undefined;

  const facts = { history, upgrade, outage, records: [before.revisions.at(-1), written] };
  if (deployed) {
    const warnings = warningsIn(stderr).join('\n');
    if (warnings) for (const line of redacted(warnings, facts).split('\n')) session.warn(`Helm: ${line}`);
    return { history, revision: deployed };
  }
  if (status === 0)
    return { failure: 'interrupted', reason: 'Helm could not record its success', remedy: undefined };
  // A rollback stays pending whenever a hook fails, so there it is no sign of trouble with the server.
  const leftPending = verb !== 'rollback' && written?.isPending;
  const failed = await failureOf(session, run.result, {
    ...facts,
    leftPending,
    isRollback: verb === 'rollback',
  });
  if (written === undefined || failed.failure !== 'permanent' || !isTimeout(finalError(stderr)))
    return failed;
  // Helm 3 does not say what it was waiting for.
  const unready = await session.request((scope) => unreadyIn(scope, written));
  const remedy = failed.remedy ?? 'Look at what is not ready, or allow a longer --timeout.';
  return { ...failed, reason: [failed.reason, ...unready.slice(0, 5)].join('; '), remedy };
}

interface RunFacts {
  readonly history: History;
  /** The revisions whose contents Helm may quote. */
  readonly records: readonly (Revision | undefined)[];
  readonly upgrade: PreparedUpgrade | undefined;
  readonly outage: boolean;
  readonly leftPending?: boolean | undefined;
  readonly isRollback?: boolean | undefined;
}

/** Why a Helm failed, in words that are fit for a log, and whether to try again. */
export async function failureOf(
  session: ReleaseSession,
  { status, stderr }: HelmExit,
  facts: RunFacts,
): Promise<HelmFailure> {
  const { history, upgrade, outage, leftPending = false } = facts;
  const error = finalError(stderr);
  if (upgrade && isTooLarge(error)) {
    const largest = largestStoredFiles(await upgrade.chart.files()).join(', ');
    return {
      failure: 'permanent',
      reason: `its record would be larger than the 1 MiB that Kubernetes stores in one object. The record holds the chart's files, the values and the manifest; the largest files, compressed, are ${largest}`,
      remedy:
        'List in .helmignore the files that no template needs, or move them to a subchart, which is not stored.',
    };
  }
  const unavailable = /no matches for kind/.test(stderr) ? await session.request(unavailableApis) : [];
  const unavailableGroups = unavailable.map(({ group }) => group);
  const killed = status === null;
  return {
    failure: classify({ stderr, killed, outage, leftPending, unavailableGroups }),
    reason: killed ? 'Helm was killed' : oneLine(redacted(error, facts)),
    remedy: knownCause(error, history, facts.isRollback ? 'rollback' : 'upgrade')?.remedy,
  };
}

function redacted(text: string, { history, records, upgrade }: RunFacts): string {
  return upgrade ? upgrade.redact(text, records) : redactFor(text, history, records);
}

/** Such as the API server's warning that an API is deprecated. */
function warningsIn(stderr: string): string[] {
  const warning = /(?:^level=WARN msg=|warnings\.go:\d+\] |^(?:WARNING|warning): |warning: )(.*)/;
  const lines = stderr.split('\n');
  return lines.flatMap((line) => warning.exec(line)?.[1] ?? []).slice(0, 20);
}
