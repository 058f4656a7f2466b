import { listAt, numberAt, objectAt, textAt, type Json, type JsonObject } from '@belay/core';
import { argoVersion } from '../names.ts';
import { timestamp } from '../spec/globals.ts';
import { timeOf, type CronRun } from './runs.ts';

/** What a CronWorkflow's status knows of its runs. */
export interface Ledger {
  readonly active: readonly CronRun[];
  readonly succeeded: number;
  readonly failed: number;
  readonly lastScheduled: number | undefined;
}

/** The messages of the conditions that hold. */
export type Complaints = Partial<Record<'SpecError' | 'SpecWarning' | 'SubmissionError', string | undefined>>;

const longestMessage = 2000;

/** The stored status, brought up to date. A run is counted as it leaves `active`, and so only once. */
export function ledgerOf(cron: JsonObject, runs: readonly CronRun[], now: number): Ledger {
  const status = objectAt(cron, 'status');
  const wasActive = new Set(listAt(status, 'active').map((reference) => textAt(reference, 'uid')));
  const count = (outcome: 'succeeded' | 'failed'): number =>
    Math.trunc(numberAt(status, outcome) ?? 0) +
    runs.filter((run) => run.outcome === outcome && wasActive.has(run.uid)).length;
  const latest = runs.reduce(
    (known, run) => {
      const time = timeOf(run, textAt(cron, 'metadata', 'name') ?? '') ?? 0;
      // A held run may be from a leader whose clock was ahead. Any other from the future was named by hand.
      return time <= now || run.stage === 'held' ? Math.max(known, time) : known;
    },
    Date.parse(textAt(status, 'lastScheduledTime') ?? '') || 0,
  );
  return {
    active: runs.filter(({ outcome }) => outcome === undefined),
    succeeded: count('succeeded'),
    failed: count('failed'),
    lastScheduled: latest || undefined,
  };
}

export function statusOf(
  cron: JsonObject,
  ledger: Ledger,
  isStopped: boolean,
  complaints: Complaints,
): JsonObject {
  const { active, succeeded, failed, lastScheduled } = ledger;
  const namespace = textAt(cron, 'metadata', 'namespace');
  return {
    active: active.map(({ name, uid }) => ({
      apiVersion: argoVersion,
      kind: 'Workflow',
      namespace,
      name,
      uid,
    })),
    lastScheduledTime: lastScheduled === undefined ? undefined : timestamp(lastScheduled),
    succeeded,
    failed,
    phase: isStopped ? 'Stopped' : 'Active',
    conditions: Object.entries(complaints).flatMap(([type, message]): Json[] =>
      message === undefined ? [] : [{ type, status: 'True', message: message.slice(0, longestMessage) }],
    ),
  };
}

export function storedComplaint(cron: JsonObject, type: keyof Complaints): string | undefined {
  const conditions = listAt(cron, 'status', 'conditions');
  return textAt(
    conditions.find((condition) => textAt(condition, 'type') === type),
    'message',
  );
}
