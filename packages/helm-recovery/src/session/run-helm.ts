import {
  oneLine,
  classify,
  finalError,
  isTimeout,
  isTooLarge,
  knownCause,
  type FailureClass,
} from '../helm/failure.ts';
import { isOurs, writerLabelFor } from '../diagnosis/writer.ts';
import { redactFor } from '../redaction/redact.ts';
import { largestStoredFiles } from '../inputs/chart-files.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import type { History } from '../records/history.ts';
import { isPending, statusOf, type Revision } from '../records/revision.ts';
import { unavailableApis } from '../live/apis.ts';
import { unreadyIn } from '../live/workloads.ts';
import type { HelmExit } from '../process/watchdog-protocol.ts';
import type { ReleaseSession } from './release-session.ts';

export interface HelmCommand {
  readonly verb: 'install' | 'upgrade' | 'rollback';
  readonly flags: readonly string[];
  /** After the release's name. */
  readonly operand: string;
  /** Whose values must not be shown. A rollback has none. */
  readonly upgrade?: PreparedUpgrade | undefined;
  /** Done while Helm runs. A failure of it is none of the attempt's. */
  readonly meanwhile?: () => Promise<void>;
}

export interface HelmSuccess {
  readonly history: History;
  readonly revision: Revision;
}

export interface HelmFailure {
  readonly failure: FailureClass;
  readonly reason: string;
  readonly remedy: string | undefined;
}

/** Runs Helm once, and decides from the records what came of it. Its exit status alone can mislead both ways. */
export async function attempt(
  session: ReleaseSession,
  before: History,
  command: HelmCommand,
): Promise<HelmSuccess | HelmFailure> {
  const { cluster, release } = session;
  const { verb, upgrade } = command;
  const helm = await cluster.helm();
  const number = (before.revisions.at(-1)?.number ?? 0) + 1;
  const { takesLabels } = await helm.version;
  const labelled = verb !== 'rollback' && takesLabels;
  await session.stake(labelled ? undefined : number);
  const mark = labelled ? [`--labels=${writerLabelFor(number, session.self)}`] : [];
  const words = [verb, ...command.flags, ...mark, `--namespace=${release.namespace}`];
  const call = {
    ...session.signals,
    supervise: session.pauseWhileInDoubt,
    writes: true,
    env: { HELM_DRIVER: before.driver },
  };

  const hadChanged = session.changed;
  session.changed = true;
  const [run] = await Promise.all([
    cluster.server.during(helm.run(words, [release.name, command.operand], call)),
    command.meanwhile?.().catch(() => {}),
  ]);
  const { status, stderr } = run.result;
  const outage = (await session.untilServerReady()) || run.outage;
  const history = await session.history();
  const newest = history.revisions.at(-1);
  const lostRace = /release: already exists|another operation .* is in progress|cannot re-?use a name/.test(
    stderr,
  );
  const written = history.revisions.find(
    (found) => !lostRace && found.number === number && isOurs(found, session.self),
  );
  if (!isPending(written)) await session.stake(undefined);
  session.changed = hadChanged || status === 0 || written !== undefined;

  const records = [before.revisions.at(-1), written];
  const revision = written ?? (status === 0 && newest && newest.number >= number ? newest : undefined);
  if (
    revision &&
    (statusOf(revision) === 'deployed' || (status === 0 && statusOf(revision) === 'superseded'))
  ) {
    const warnings = warningsIn(stderr).join('\n');
    if (warnings)
      for (const warning of redacted(warnings, { history, records, upgrade }).split('\n'))
        session.patience.warn(`Helm: ${warning}`);
    return { history, revision };
  }
  if (status === 0)
    return { failure: 'interrupted', reason: 'Helm could not record its success', remedy: undefined };
  // A rollback stays pending whenever a hook fails, so there it is no sign of trouble with the server.
  const leftPending = verb !== 'rollback' && isPending(written);
  const failed = await failureOf(session, run.result, { history, records, upgrade, outage, leftPending });
  if (written === undefined || failed.failure !== 'permanent' || !isTimeout(finalError(stderr)))
    return failed;
  // Helm 3 does not say what it was waiting for.
  const unready = await session.survey((scope) => unreadyIn(scope, written));
  return {
    ...failed,
    reason: [failed.reason, ...unready.slice(0, 5)].join('; '),
    remedy: failed.remedy ?? 'Look at what is not ready, or allow a longer --timeout.',
  };
}

interface RunFacts {
  readonly history: History;
  /** Those whose contents Helm may quote. */
  readonly records: readonly (Revision | undefined)[];
  readonly upgrade: PreparedUpgrade | undefined;
  readonly outage?: boolean;
  readonly leftPending?: boolean;
}

/** Why a Helm failed, in words that are fit for a log, and whether to try again. */
export async function failureOf(
  session: ReleaseSession,
  { status, stderr }: HelmExit,
  circumstances: RunFacts,
): Promise<HelmFailure> {
  const { history, upgrade, outage = false, leftPending = false } = circumstances;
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
  const unavailable = /no matches for kind/.test(stderr)
    ? await session.ask((calls) => unavailableApis(session.cluster.client, calls))
    : [];
  const unavailableGroups = unavailable.map(({ group }) => group);
  const killed = status === null;
  return {
    failure: classify({ stderr, killed, outage, leftPending, unavailableGroups }),
    reason: killed ? 'Helm was killed' : oneLine(redacted(error, circumstances)),
    remedy: knownCause(error, history)?.remedy,
  };
}

function redacted(text: string, { history, records, upgrade }: RunFacts): string {
  return upgrade ? upgrade.redact(text, records) : redactFor(text, history, records);
}

/** Waits before another attempt, or throws when there should be none. */
export async function pauseOrGiveUp(
  session: ReleaseSession,
  { failure, reason, remedy }: HelmFailure,
  { number, most }: { readonly number: number; readonly most: number },
): Promise<void> {
  if (failure === 'input' && !session.changed)
    throw session.error('InvalidValues', reason, remedy ?? 'Mend it; nothing was changed.');
  if (failure === 'input' || failure === 'permanent') {
    const next = 'Trying again would not help: mend the cause, then run the same command.';
    throw session.error('HelmFailed', reason, remedy ?? next);
  }
  if (number >= most || session.patience.pastDeadline) {
    const limit = number >= most ? `after ${number} attempt${number === 1 ? '' : 's'}` : 'at the deadline';
    throw session.error(
      'HelmFailed',
      `gave up ${limit}: ${reason}`,
      remedy ?? 'Run the same command again to continue.',
    );
  }
  session.patience.say(`attempt ${number} failed: ${reason}`);
  if (failure === 'transient') await session.pause(Math.min(1000 * 2 ** (number - 1), 30_000));
}

/** Such as the API server's word that an API is deprecated. */
function warningsIn(stderr: string): string[] {
  return stderr
    .split('\n')
    .flatMap(
      (line) =>
        /(?:^level=WARN msg=|warnings\.go:\d+\] |^(?:WARNING|warning): |warning: )(.*)/.exec(line)?.[1] ?? [],
    )
    .slice(0, 20);
}
