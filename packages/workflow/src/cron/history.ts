import {
  listAt,
  metadataOf,
  numberAt,
  objectAt,
  statusOf,
  textAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import { argoVersion } from '../names.ts';
import { timestamp } from '../status/timestamp.ts';
import { timeOf, type CronRun } from './runs.ts';

/** What a CronWorkflow's status knows of its runs. */
export interface RunHistory {
  readonly active: readonly CronRun[];
  readonly succeeded: number;
  readonly failed: number;
  readonly lastScheduled: number | undefined;
}

/** The messages of the conditions that hold. */
export type ConditionMessages = Partial<
  Record<'SpecError' | 'SpecWarning' | 'SubmissionError', string | undefined>
>;

const maxMessageLength = 2000;

/** The stored status, brought up to date. A run is counted as it leaves `active`, and so only once. */
export function historyOf(cron: JsonObject, runs: readonly CronRun[], now: number): RunHistory {
  const status = objectAt(cron, 'status');
  const wasActive = new Set(listAt(status, 'active').map((reference) => textAt(reference, 'uid')));
  const count = (outcome: 'succeeded' | 'failed'): number =>
    Math.trunc(numberAt(status, outcome) ?? 0) +
    runs.filter((run) => run.outcome === outcome && wasActive.has(run.uid)).length;
  const latest = runs.reduce(
    (known, run) => {
      const time = timeOf(run, metadataOf(cron).name ?? '') ?? 0;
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

export function cronStatusOf(
  cron: JsonObject,
  history: RunHistory,
  isStopped: boolean,
  messages: ConditionMessages,
): JsonObject {
  const { active, succeeded, failed, lastScheduled } = history;
  const namespace = metadataOf(cron).namespace;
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
    conditions: Object.entries(messages).flatMap(([type, message]): Json[] =>
      message === undefined ? [] : [{ type, status: 'True', message: message.slice(0, maxMessageLength) }],
    ),
  };
}

export function storedCondition(cron: JsonObject, type: keyof ConditionMessages): string | undefined {
  return statusOf(cron).conditions?.find((condition) => condition.type === type)?.message;
}
