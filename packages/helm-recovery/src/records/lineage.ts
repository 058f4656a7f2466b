// What a history says about which revisions worked, and so about what Helm has to do next.
import type { History } from './history.ts';
import type { ReleaseRecord, Revision } from './revision.ts';

export const markedByBelay = 'Marked failed by Belay';

const unfinishedDescription = new RegExp(
  `^(Preparing upgrade|Initial install underway|${markedByBelay}|(Upgrade|Release|Rollback) ".*" failed)`,
);

/** Whether the revision failed or was cut off. Helm may later mark it `superseded`, but keeps its description. */
export function neverWorked(revision: Revision): boolean {
  // A revision whose uninstall was cut off had been in use.
  if (revision.description.endsWith('it was left uninstalling')) return false;
  if (revision.status === 'superseded') return unfinishedDescription.test(revision.description);
  return revision.status === 'failed' || revision.isPending;
}

/** Whether Helm recorded this failure, rather than a Belay that had already looked at its hooks. */
export function failedInHelm({ status, description }: Revision): boolean {
  return status === 'failed' && !description.startsWith(markedByBelay);
}

/** The revisions since the last one that worked, oldest first. */
export function unfinishedRevisions({ revisions }: History): Revision[] {
  return revisions.slice(revisions.findLastIndex((revision) => !neverWorked(revision)) + 1);
}

/**
 * Whether the release's install has yet to succeed. `helm upgrade` would take it for installed, and skip its
 * install hooks. A history whose beginning was pruned may have worked, and so does not count.
 */
export function needsInstall(history: History): boolean {
  if (history.revisions.some((revision) => revision.labels.status === 'deployed')) return false;
  const unfinished = unfinishedRevisions(history);
  const [first] = unfinished;
  if (first === undefined || unfinished.some(({ number }, index) => number !== first.number + index))
    return false;
  return isInstall(first);
}

/** An install sets both times at once. An upgrade or a rollback inherits `first_deployed`. */
export function isInstall({ fields: { info } }: Revision): boolean {
  return info?.first_deployed !== undefined && info.first_deployed === info.last_deployed;
}

/** Whether a rollback wrote it, finished or not. One whose wait fails is described as a failed install is. */
export function isRollback(revision: Revision): boolean {
  const { status, description } = revision;
  if (description.startsWith('Release "')) return !isInstall(revision);
  return (
    status === 'pending-rollback' || /^Rollback (to \d|")|it was left pending-rollback$/.test(description)
  );
}

/** The revision that a rollback went back to. A failure overwrites that in the record. */
export function rollbackTargetOf({ description }: ReleaseRecord): number | undefined {
  const number = /^Rollback to (\d+)$/.exec(description)?.[1];
  return number === undefined ? undefined : Number(number);
}

/** The revision itself, or the one that it only deployed again: a rollback to the current revision goes back nowhere. */
export function originalOf(history: History, revision: Revision): Revision {
  const to = rollbackTargetOf(revision);
  const target = history.revisions.find(({ number }) => number === to);
  if (target === undefined) return revision;
  const repeats = history.revisions.filter(
    (other) =>
      other.number > target.number &&
      other.number < revision.number &&
      hasWorked(other) &&
      (rollbackTargetOf(other) ?? 0) >= target.number,
  );
  return repeats.length === revision.number - target.number - 1 ? originalOf(history, target) : revision;
}

/** Whether it was deployed at some time, as far as its record tells. */
export function hasWorked(revision: Revision): boolean {
  return revision.body !== undefined && !neverWorked(revision);
}

/**
 * The revision that a rollback to `target` takes out of service, if later ones that never worked hide it from Helm.
 * Helm compares the target with the newest revision alone, and so would leave what this one added.
 */
export function displacedRevision({ revisions }: History, target: Revision): Revision | undefined {
  const inService = revisions.findLast(hasWorked);
  return inService === revisions.at(-1) || inService?.number === target.number ? undefined : inService;
}

/** The revision that Helm compares a new one with. Undefined when it installs. */
export function diffBaseOf(history: History): Revision | undefined {
  const newest = history.revisions.at(-1);
  if (newest?.status === 'uninstalled' || needsInstall(history)) return undefined;
  if (newest?.status === 'deployed') return newest;
  return history.revisions.findLast((revision) => revision.labels.status === 'deployed') ?? newest;
}

/** Where the release's objects are. A controller that uses Helm's library may keep the records elsewhere. */
export function objectNamespaceOf({ revisions, namespace }: History): string {
  return revisions.at(-1)?.fields.namespace || namespace;
}

export function nextRevisionNumber({ revisions }: History): number {
  return (revisions.at(-1)?.number ?? 0) + 1;
}
