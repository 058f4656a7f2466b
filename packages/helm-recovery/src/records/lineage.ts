// What a history says about which revisions worked, and so about what Helm has to do next.
import { textAt } from '@belay/core';
import type { History } from './history.ts';
import { descriptionOf, isPending, labelOf, statusOf, type Revision } from './revision.ts';

export const markedByBelay = 'Marked failed by Belay';

const unfinishedDescription = new RegExp(
  `^(Preparing upgrade|Initial install underway|${markedByBelay}|(Upgrade|Release|Rollback) ".*" failed)`,
);

/** Whether it failed or was cut off. Helm also stamps `superseded` on these, but leaves their description. */
export function neverWorked(revision: Revision): boolean {
  // What a cut-off uninstall leaves had been in use.
  if (descriptionOf(revision).endsWith('it was left uninstalling')) return false;
  if (statusOf(revision) === 'superseded') return unfinishedDescription.test(descriptionOf(revision));
  return statusOf(revision) === 'failed' || isPending(revision);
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
  if (history.revisions.some((revision) => labelOf(revision, 'status') === 'deployed')) return false;
  const unfinished = unfinishedRevisions(history);
  const [first] = unfinished;
  if (first === undefined || unfinished.some(({ number }, index) => number !== first.number + index))
    return false;
  return isInstall(first);
}

/** An install sets both times at once. Every other operation inherits the first. */
export function isInstall({ body }: Revision): boolean {
  const first = textAt(body, 'info', 'first_deployed');
  return first !== undefined && first === textAt(body, 'info', 'last_deployed');
}

/** The revision that Helm compares a new one with. Undefined when it installs. */
export function diffBaseOf(history: History): Revision | undefined {
  const newest = history.revisions.at(-1);
  if (statusOf(newest) === 'uninstalled' || needsInstall(history)) return undefined;
  if (statusOf(newest) === 'deployed') return newest;
  return history.revisions.findLast((revision) => labelOf(revision, 'status') === 'deployed') ?? newest;
}

/** Where the release's objects are. A controller that uses Helm's library may keep the records elsewhere. */
export function objectNamespaceOf({ revisions, namespace }: History): string {
  return textAt(revisions.at(-1)?.body, 'namespace') || namespace;
}
