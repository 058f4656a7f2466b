import { textAt } from '@belay/core';
import { contentsOf, diagnose, type Contents, type History, type ReleaseId } from '@belay/helm-recovery';

export interface RevisionContents extends Contents {
  readonly number: number;
  /** The chart's name and version. */
  readonly chart: string;
}

/** A release, with the contents of its newest revision. */
export interface InstalledRelease extends RevisionContents, ReleaseId {
  /** The last revision that succeeded. */
  readonly deployed: RevisionContents | undefined;
  /** The revisions after that one, which failed or were interrupted. */
  readonly attempts: readonly RevisionContents[];
}

/** Undefined if the release is absent, uninstalled or cannot be decoded. */
export function installedRelease(history: History): InstalledRelease | undefined {
  const { state, lastGood } = diagnose(history);
  const revisions = history.revisions.flatMap((revision) => {
    const contents = revision.number >= (lastGood ?? 0) ? contentsOf(revision) : undefined;
    if (contents === undefined) return [];
    const chart = ['name', 'version'].map((field) => textAt(revision.body, 'chart', 'metadata', field));
    return { ...contents, number: revision.number, chart: chart.join(' ') };
  });
  const newest = revisions.at(-1);
  if (newest === undefined || state === 'uninstalled' || state === 'undecodable') return undefined;
  const deployed = revisions.find(({ number }) => number === lastGood);
  const attempts = revisions.filter((revision) => revision !== deployed);
  return { ...newest, name: history.name, namespace: history.namespace, deployed, attempts };
}
