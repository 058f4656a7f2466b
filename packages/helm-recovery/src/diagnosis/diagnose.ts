import { knownCause } from '../helm/failure.ts';
import type { History } from '../records/history.ts';
import { isRollback } from '../records/lineage.ts';
import type { Revision } from '../records/revision.ts';
import { commandsFor } from './commands.ts';
import { storedElsewhere } from './controllers.ts';
import type { ReleaseProblem } from './problem.ts';

const helmStatuses = [
  'deployed',
  'failed',
  'pending-install',
  'pending-upgrade',
  'pending-rollback',
  'uninstalling',
  'uninstalled',
  'superseded',
] as const;

export type ReleaseState = (typeof helmStatuses)[number] | 'absent' | 'undecodable' | 'unknown';

export interface Diagnosis {
  /** The state of the newest revision, which is the only one that can block an upgrade. */
  readonly state: ReleaseState;
  /** Whether Helm would refuse to upgrade it. */
  readonly blocked: boolean;
  readonly reason: string;
  /** Undefined when the state needs none. */
  readonly remedy: string | undefined;
  /** The newest revision that is known to have worked. */
  readonly lastGood: number | undefined;
  /** What else is wrong, beside the state. */
  readonly findings: readonly ReleaseProblem[];
}

/** What a release's records say of it. Pure; it cannot tell whether a pending revision's writer is alive. */
export function diagnose(history: History): Diagnosis {
  const newest = history.revisions.at(-1);
  const state = stateOf(newest);
  const lastGood = lastGoodRevision(history)?.number;
  const elsewhere = storedElsewhere(history);
  const explanation = newest
    ? explain(history, newest, state, lastGood)
    : { reason: 'it has no records', remedy: undefined };
  // If the objects are in another namespace, an upgrade or a rollback would copy them, and an uninstall miss them.
  const remedy =
    elsewhere && explanation.remedy && newest?.body
      ? remedyElsewhere(history, elsewhere, state)
      : explanation.remedy;
  return {
    state,
    blocked: !['absent', 'deployed', 'failed', 'uninstalled', 'superseded'].includes(state),
    ...explanation,
    remedy,
    lastGood,
    findings: otherProblems(history),
  };
}

function remedyElsewhere(history: History, { reason, remedy }: ReleaseProblem, state: ReleaseState): string {
  const unlock = state.startsWith('pending-')
    ? `If it was cut off, unlock it: ${commandsFor(history).belay('recover', history.name)}. `
    : '';
  return `${unlock}Here ${reason}. ${remedy}`;
}

export function stateOf(newest: Revision | undefined): ReleaseState {
  if (newest === undefined) return 'absent';
  if (newest.body === undefined) return 'undecodable';
  return helmStatuses.find((status) => status === newest.status) ?? 'unknown';
}

/**
 * `superseded` does not mean that a revision worked: Helm also stamps it on failed and pending ones. And
 * "Rollback to N" is written before the rollback starts, so it proves nothing.
 */
export function lastGoodRevision({ revisions }: History): Revision | undefined {
  const has = (revision: Revision, status: string): boolean =>
    (revision === revisions.at(-1) || revision.labels.status === status) && revision.status === status;
  const completed = /^(Install|Upgrade) complete$/;
  return (
    revisions.findLast((revision) => has(revision, 'deployed')) ??
    revisions.findLast((revision) => has(revision, 'superseded') && completed.test(revision.description))
  );
}

function explain(
  history: History,
  newest: Revision,
  state: ReleaseState,
  lastGood: number | undefined,
): Pick<Diagnosis, 'reason' | 'remedy'> {
  const { name } = history;
  const { belay, helm } = commandsFor(history);
  const revision = `revision ${newest.number}`;
  const upgrade = belay('upgrade', name, 'CHART');
  // The last good revision is the very one that an unfinished rollback was to leave.
  const orBack = isRollback(newest)
    ? `; or finish the rollback: ${belay('rollback', name)}`
    : lastGood === undefined
      ? ''
      : `; or go back to revision ${lastGood}: ${belay('recover', name, '--rollback')}`;
  switch (state) {
    case 'pending-install':
    case 'pending-upgrade':
    case 'pending-rollback':
      return {
        reason: `the ${state.slice('pending-'.length)} that wrote ${revision} is still running or was cut off, and blocks every upgrade`,
        remedy: `If it was cut off, unlock it and repeat the upgrade: ${belay('recover', name)}${orBack}`,
      };
    case 'failed': {
      const cause = knownCause(newest.description, history, isRollback(newest) ? 'rollback' : 'upgrade');
      return {
        reason: `${revision} failed${cause ? `: ${cause.reason}` : ''}; objects may be part old, part new`,
        remedy: cause?.remedy ?? `Repeat the upgrade: ${upgrade}${orBack}`,
      };
    }
    case 'uninstalling':
      return {
        reason: 'an uninstall is still running or was cut off, and only you know what was meant',
        remedy: `To finish it, which deletes its volumes too: ${helm('uninstall', name, '--no-hooks')}; to keep the release: ${belay('recover', name, '--revive')}`,
      };
    case 'uninstalled':
      return {
        reason: 'it was uninstalled, and its history kept',
        remedy: `To install it again: ${upgrade}`,
      };
    case 'superseded':
      return {
        reason: `${revision} is superseded, but the record that followed it is gone`,
        remedy: `Repeat the upgrade: ${upgrade}`,
      };
    case 'undecodable':
    case 'unknown': {
      const fault = state === 'unknown' ? 'has a status that Helm cannot act on' : 'cannot be decoded';
      return {
        reason: `the record of ${revision} ${fault}, so no upgrade can follow it`,
        remedy: restoreOrSetAside(history, newest),
      };
    }
    default:
      return { reason: `${revision} is deployed`, remedy: undefined };
  }
}

function restoreOrSetAside(history: History, { objectName: record }: Revision): string {
  const { kubectl } = commandsFor(history);
  const save = `${kubectl('get', history.driver, record, '-o', 'yaml')} > ${record}.yaml`;
  return `Restore it from a backup, or set it aside: ${save} && ${kubectl('delete', history.driver, record)}`;
}

function otherProblems(history: History): ReleaseProblem[] {
  const { name, revisions, driver, inBothDrivers } = history;
  const { belay, helm, kubectl } = commandsFor(history);
  const newest = revisions.at(-1);
  const status = newest?.status;
  const deployed = revisions.filter((revision) => revision.labels.status === 'deployed');
  const problems: ReleaseProblem[] = [];
  if (inBothDrivers) {
    const other = driver === 'secret' ? 'configmap' : 'secret';
    problems.push({
      reason: `it has a second history in ${other}s, from a Helm with another HELM_DRIVER`,
      remedy: `Compare them, and delete the records that you do not want: ${kubectl('get', `${driver},${other}`, '-l', `owner=helm,name=${name}`)}`,
    });
  }
  if (newest && status && status !== newest.labels.status) {
    problems.push({
      reason: `the label of revision ${newest.number} disagrees with its body, which says ${status}`,
      remedy: `Helm goes by the body. Fix the label: ${belay('recover', name)}`,
    });
  }
  const latest = deployed.at(-1);
  if (latest && latest !== newest && latest.body === undefined) {
    problems.push({
      reason: `the record of the deployed revision ${latest.number} cannot be decoded, so what it holds is unknown`,
      remedy: restoreOrSetAside(history, latest),
    });
  }
  if (latest && deployed.length > 1) {
    const numbers = deployed.map(({ number }) => number).join(' and ');
    const cause = latest.description.startsWith('Rollback')
      ? 'a rollback overtook a running Helm'
      : 'two Helms ran at once, or one could not record its end';
    problems.push({
      reason: `revisions ${numbers} are ${deployed.length === 2 ? 'both' : 'all'} deployed: ${cause}, and the cluster may hold a mix of them`,
      remedy:
        storedElsewhere(history)?.remedy ??
        `Settle on one, which supersedes the others: ${helm('rollback', name, String(latest.number))}`,
    });
  }
  if (newest && revisions[0]?.number !== 1 && lastGoodRevision(history) === undefined) {
    problems.push({
      reason: 'no revision that is known to have worked is left, so there is nothing safe to roll back to',
      remedy: `Go forward: ${belay('upgrade', name, 'CHART')}`,
    });
  }
  return problems;
}
