import { textAt, type BelayError } from '@belay/core';
import { classify, finalError, knownCause, type FailureClass } from '../diagnosis/failure.ts';
import { isOurs, writerMark } from '../diagnosis/writer.ts';
import { censor, namesIn, secretsOf, withoutQuotedObjects } from '../helm/secrecy.ts';
import type { History } from '../records/history.ts';
import { isPending, statusOf, type Revision } from '../records/revision.ts';
import { unavailableApis } from '../survey/apis.ts';
import type { Turn } from './turn.ts';

export interface HelmCommand {
  readonly verb: 'upgrade' | 'rollback';
  readonly flags: readonly string[];
  /** After the release's name. */
  readonly operand: string;
  /** Takes out of Helm's words what must not be shown. */
  readonly conceal?: ((text: string, spared: ReadonlySet<unknown>) => string) | undefined;
}

export type Attempt = { readonly history: History; readonly outage: boolean } & (
  | { readonly revision: Revision; readonly failure?: undefined }
  | { readonly failure: FailureClass; readonly reason: string; readonly remedy: string | undefined }
);

/** Runs Helm once, and decides from the records what came of it. Its exit status alone can mislead both ways. */
export async function attempt(turn: Turn, before: History, command: HelmCommand): Promise<Attempt> {
  const { cluster, release } = turn;
  const helm = await cluster.helm();
  const number = (before.revisions.at(-1)?.number ?? 0) + 1;
  const { takesLabels } = await helm.version;
  const labelled = command.verb === 'upgrade' && takesLabels;
  await turn.stake(labelled ? undefined : number);
  const mark = labelled ? [`--labels=${writerMark(number, turn.self)}`] : [];
  const words = [command.verb, ...command.flags, ...mark, `--namespace=${release.namespace}`];
  const call = { ...turn.reins, writes: true, env: { HELM_DRIVER: before.driver } };

  const hadChanged = turn.changed;
  turn.changed = true;
  const run = await cluster.server.during(helm.run(words, [release.name, command.operand], call));
  const { status, stderr } = run.result;
  const outage = (await turn.untilServerReady()) || run.outage;
  const history = await turn.history();
  const newest = history.revisions.at(-1);
  const lostRace = /release: already exists|another operation .* is in progress/.test(stderr);
  const written = history.revisions.find(
    (found) => !lostRace && found.number === number && isOurs(found, turn.self),
  );
  if (!isPending(written)) await turn.stake(undefined);
  turn.changed = hadChanged || status === 0 || written !== undefined;

  const records = [before.revisions.at(-1), written];
  const conceal = (text: string, spared: ReadonlySet<unknown> = new Set()): string =>
    censor(
      command.conceal?.(withoutQuotedObjects(text), spared) ?? text,
      secretsOf(records, release, spared),
    );
  const revision = written ?? (status === 0 && newest && newest.number >= number ? newest : undefined);
  if (
    revision &&
    (statusOf(revision) === 'deployed' || (status === 0 && statusOf(revision) === 'superseded'))
  ) {
    const warnings = warningsIn(stderr).join('\n');
    if (warnings) for (const warning of conceal(warnings).split('\n')) turn.patience.warn(`Helm: ${warning}`);
    return { history, outage, revision };
  }
  if (status === 0) {
    return {
      history,
      outage,
      failure: 'interrupted',
      reason: 'Helm could not record its success',
      remedy: undefined,
    };
  }

  const unavailable = /no matches for kind/.test(stderr)
    ? await turn.ask((calls) => unavailableApis(cluster.client, calls))
    : [];
  const unavailableGroups = unavailable.map(({ group }) => group);
  const killed = status === null;
  // A rollback stays pending whenever a hook fails, so there it is no sign of trouble with the server.
  const leftPending = command.verb === 'upgrade' && isPending(written);
  return {
    history,
    outage,
    failure: classify({ stderr, killed, outage, leftPending, unavailableGroups }),
    reason: killed ? 'Helm was killed' : brief(conceal(finalError(stderr), namesIn(records))),
    remedy: knownCause(finalError(stderr), history)?.remedy,
  };
}

export function applyMethodOf(revision: Revision | undefined): string | undefined {
  return revision && (textAt(revision.body, 'apply_method') ?? 'csa');
}

/** Waits before another attempt, or throws when there should be none. */
export async function pauseOrGiveUp(
  turn: Turn,
  { failure, reason, remedy }: Attempt & { failure: FailureClass },
  { number, most }: { readonly number: number; readonly most: number },
): Promise<void> {
  const fail = (code: BelayError['code'], why: string, next: string): BelayError =>
    turn.error(code, why, remedy ?? next);
  if (failure === 'input' && !turn.changed)
    throw fail('InvalidValues', reason, 'Mend it; nothing was changed.');
  if (failure === 'input' || failure === 'permanent') {
    throw fail(
      'HelmFailed',
      reason,
      'Trying again would not help: mend the cause, then run the same command.',
    );
  }
  if (number >= most || turn.patience.exhausted) {
    const limit = number >= most ? `after ${number} attempt${number === 1 ? '' : 's'}` : 'at the deadline';
    throw fail('HelmFailed', `gave up ${limit}: ${reason}`, 'Run the same command again to continue.');
  }
  turn.patience.say(`attempt ${number} failed: ${reason}`);
  if (failure === 'transient') await turn.pause(Math.min(1000 * 2 ** (number - 1), 30_000));
}

/** Helm repeats the same complaint for every object that it could not write. */
function brief(error: string): string {
  const text = error.replace(/^(UPGRADE|INSTALLATION) FAILED: /, '').replace(/\s*\n\s*/g, ' ');
  return text.length > 1000 ? `${text.slice(0, 1000)}…` : text;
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
