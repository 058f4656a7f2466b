import {
  brief,
  classify,
  finalError,
  isTimeout,
  isTooLarge,
  knownCause,
  type FailureClass,
} from '../diagnosis/failure.ts';
import { isOurs, writerMark } from '../diagnosis/writer.ts';
import { censorFor } from '../helm/censor.ts';
import { largestStoredFiles } from '../inputs/chart-files.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import type { History } from '../records/history.ts';
import { isPending, statusOf, type Revision } from '../records/revision.ts';
import { unavailableApis } from '../survey/apis.ts';
import { unreadyIn } from '../survey/workloads.ts';
import type { Exit } from '../watchdog-protocol.ts';
import type { Turn } from './turn.ts';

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

export interface Deployed {
  readonly history: History;
  readonly revision: Revision;
}

export interface Failed {
  readonly failure: FailureClass;
  readonly reason: string;
  readonly remedy: string | undefined;
}

/** Runs Helm once, and decides from the records what came of it. Its exit status alone can mislead both ways. */
export async function attempt(turn: Turn, before: History, command: HelmCommand): Promise<Deployed | Failed> {
  const { cluster, release } = turn;
  const { verb, upgrade } = command;
  const helm = await cluster.helm();
  const number = (before.revisions.at(-1)?.number ?? 0) + 1;
  const { takesLabels } = await helm.version;
  const labelled = verb !== 'rollback' && takesLabels;
  await turn.stake(labelled ? undefined : number);
  const mark = labelled ? [`--labels=${writerMark(number, turn.self)}`] : [];
  const words = [verb, ...command.flags, ...mark, `--namespace=${release.namespace}`];
  const call = {
    ...turn.reins,
    supervise: turn.pauseWhileInDoubt,
    writes: true,
    env: { HELM_DRIVER: before.driver },
  };

  const hadChanged = turn.changed;
  turn.changed = true;
  const [run] = await Promise.all([
    cluster.server.during(helm.run(words, [release.name, command.operand], call)),
    command.meanwhile?.().catch(() => {}),
  ]);
  const { status, stderr } = run.result;
  const outage = (await turn.untilServerReady()) || run.outage;
  const history = await turn.history();
  const newest = history.revisions.at(-1);
  const lostRace = /release: already exists|another operation .* is in progress|cannot re-?use a name/.test(
    stderr,
  );
  const written = history.revisions.find(
    (found) => !lostRace && found.number === number && isOurs(found, turn.self),
  );
  if (!isPending(written)) await turn.stake(undefined);
  turn.changed = hadChanged || status === 0 || written !== undefined;

  const records = [before.revisions.at(-1), written];
  const revision = written ?? (status === 0 && newest && newest.number >= number ? newest : undefined);
  if (
    revision &&
    (statusOf(revision) === 'deployed' || (status === 0 && statusOf(revision) === 'superseded'))
  ) {
    const warnings = warningsIn(stderr).join('\n');
    if (warnings)
      for (const warning of censored(warnings, { history, records, upgrade }).split('\n'))
        turn.patience.warn(`Helm: ${warning}`);
    return { history, revision };
  }
  if (status === 0)
    return { failure: 'interrupted', reason: 'Helm could not record its success', remedy: undefined };
  // A rollback stays pending whenever a hook fails, so there it is no sign of trouble with the server.
  const leftPending = verb !== 'rollback' && isPending(written);
  const failed = await failureOf(turn, run.result, { history, records, upgrade, outage, leftPending });
  if (written === undefined || failed.failure !== 'permanent' || !isTimeout(finalError(stderr)))
    return failed;
  // Helm 3 does not say what it was waiting for.
  const unready = await turn.survey((site) => unreadyIn(site, written));
  return {
    ...failed,
    reason: [failed.reason, ...unready.slice(0, 5)].join('; '),
    remedy: failed.remedy ?? 'Look at what is not ready, or allow a longer --timeout.',
  };
}

interface Circumstances {
  readonly history: History;
  /** Those whose contents Helm may quote. */
  readonly records: readonly (Revision | undefined)[];
  readonly upgrade: PreparedUpgrade | undefined;
  readonly outage?: boolean;
  readonly leftPending?: boolean;
}

/** Why a Helm failed, in words that are fit for a log, and whether to try again. */
export async function failureOf(
  turn: Turn,
  { status, stderr }: Exit,
  circumstances: Circumstances,
): Promise<Failed> {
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
    ? await turn.ask((calls) => unavailableApis(turn.cluster.client, calls))
    : [];
  const unavailableGroups = unavailable.map(({ group }) => group);
  const killed = status === null;
  return {
    failure: classify({ stderr, killed, outage, leftPending, unavailableGroups }),
    reason: killed ? 'Helm was killed' : brief(censored(error, circumstances)),
    remedy: knownCause(error, history)?.remedy,
  };
}

function censored(text: string, { history, records, upgrade }: Circumstances): string {
  return upgrade ? upgrade.censor(text, records) : censorFor(text, history, records);
}

/** Waits before another attempt, or throws when there should be none. */
export async function pauseOrGiveUp(
  turn: Turn,
  { failure, reason, remedy }: Failed,
  { number, most }: { readonly number: number; readonly most: number },
): Promise<void> {
  if (failure === 'input' && !turn.changed)
    throw turn.error('InvalidValues', reason, remedy ?? 'Mend it; nothing was changed.');
  if (failure === 'input' || failure === 'permanent') {
    const next = 'Trying again would not help: mend the cause, then run the same command.';
    throw turn.error('HelmFailed', reason, remedy ?? next);
  }
  if (number >= most || turn.patience.pastDeadline) {
    const limit = number >= most ? `after ${number} attempt${number === 1 ? '' : 's'}` : 'at the deadline';
    throw turn.error(
      'HelmFailed',
      `gave up ${limit}: ${reason}`,
      remedy ?? 'Run the same command again to continue.',
    );
  }
  turn.patience.say(`attempt ${number} failed: ${reason}`);
  if (failure === 'transient') await turn.pause(Math.min(1000 * 2 ** (number - 1), 30_000));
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
