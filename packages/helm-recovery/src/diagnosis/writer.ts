import { formatDuration } from '@belay/core';
import type { Revision } from '../records/revision.ts';

/** Helm copies labels to later revisions, so the value includes the number of the revision that it describes. */
const writerLabel = 'belay/writer';

/** Noted in the Lease before Helm starts, where Helm takes no label: in a rollback, and before Helm 3.13. */
export interface WriteIntent {
  readonly revision: number;
  /** Just before Helm started, by the server's clock. */
  readonly at: number;
}

export function formatIntent(intent: WriteIntent | undefined): string | undefined {
  return intent && `v1 ${intent.revision} ${new Date(intent.at).toISOString()}`;
}

export function parseIntent(text: string | undefined): WriteIntent | undefined {
  const [format, revision, at = ''] = text?.split(' ') ?? [];
  return format === 'v1' ? { revision: Number(revision), at: Date.parse(at) } : undefined;
}

/** A record that appears later than this after the intent is taken for someone else's. */
const intentLasts = 60_000;

/** What tells this Belay's revisions from those of other writers. */
export interface WriterIdentity {
  readonly run: string;
  /** Whether it holds the release's Lease, which proves that no other holder is at work. */
  readonly leased: boolean;
  readonly intent: WriteIntent | undefined;
}

export function writerLabelFor(revision: number, { run, leased }: WriterIdentity): string {
  return `${writerLabel}=v1.${revision}.${leased ? 'leased' : 'unleased'}.${run}`;
}

export function isThisRun(revision: Revision, { run }: WriterIdentity): boolean {
  return new RegExp(`^v1\\.${revision.number}\\.\\w+\\.${run}$`).test(revision.labels[writerLabel] ?? '');
}

/** Whether the record's writer was this Belay's own Helm, or that of a Belay which has lost the Lease. */
export function isOurs(revision: Revision, { run, leased, intent }: WriterIdentity): boolean {
  // An uninstall rewrites a record, whoever made it, and Belay never starts one.
  if (revision.status === 'uninstalling') return false;
  const [format, number, lease, writer] = revision.labels[writerLabel]?.split('.') ?? [];
  if (format === 'v1' && Number(number) === revision.number) {
    return writer === run || (leased && lease === 'leased');
  }
  if (intent?.revision !== revision.number) return false;
  // Both times are in whole seconds, so the record may seem slightly older than the intent.
  const delay = revision.createdAt - intent.at;
  return delay > -2000 && delay < intentLasts;
}

export interface WriterEvidence {
  readonly writerHasExited: boolean;
  /** By the server's clock. */
  readonly now: number;
  readonly staleAfter: number;
  /** The revision's hooks that have an active pod. */
  readonly activeHooks: readonly string[];
}

/** Why an unfinished revision must be left alone for now; undefined when its writer counts as dead. */
export function reasonToWait(
  revision: Revision,
  { writerHasExited, now, staleAfter, activeHooks }: WriterEvidence,
): string | undefined {
  if (staleAfter === 0) return undefined;
  const state = `revision ${revision.number} is ${revision.status}`;
  // A new attempt deletes and recreates hooks, and this one may be halfway through a migration.
  if (activeHooks.length > 0) return `${state}, and its hook ${activeHooks.join(' and ')} is still running`;
  if (writerHasExited || now - revision.lastWrittenAt > staleAfter) return undefined;
  const due = new Date(revision.lastWrittenAt + staleAfter).toISOString().replace(/\.\d+/, '');
  return `${state}, and the Helm that wrote it may still be running: it counts as dead after ${formatDuration(staleAfter)}, at ${due}`;
}
