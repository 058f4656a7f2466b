import { BelayError, defectStackOf } from '@belay/core';
import type { Target } from '@belay/kube';
import type { Sample } from '@belay/workflow';

/** A subset of pino's logger. Never log a node's message: it may quote what a step read from a Secret. */
export type Log = Record<'debug' | 'info' | 'warn' | 'error', (fields: object, message: string) => void>;

export interface Meters {
  workflowSeen(namespace: string): void;
  /** It has waited this long for a permit to start or wake. */
  workflowAdmitted(namespace: string, seconds: number): void;
  workflowFinished(namespace: string, phase: string, seconds: number): void;
  stepFinished(namespace: string, phase: string): void;
  cronRun(namespace: string, result: 'created' | 'failed'): void;
  statusWritten(seconds: number): void;
  statusConflict(): void;
  readonly custom: CustomMeters;
}

/** Where the samples of workflows' own `metrics` go. */
export interface CustomMeters {
  /** Takes the place of the node's realtime gauges. Returns why any sample was not taken. */
  record(source: { namespace: string; workflow: object; node: string }, samples: readonly Sample[]): string[];
  /** Drops the realtime gauges of a run that is over, or that another replica carries on. */
  forget(workflow: object): void;
}

/** What the leader has in hand, as the namespace of each such thing. */
export interface Load {
  readonly workflows: Readonly<Record<'Pending' | 'Running', readonly string[]>>;
  readonly queued: Readonly<Record<'parallelism' | 'capacity', readonly string[]>>;
  readonly locks: Readonly<Record<'holding' | 'waiting', readonly string[]>>;
}

export function logFailure(log: Log, { namespace, name: workflow }: Target, error: unknown): void {
  const cause = BelayError.from(error).message;
  log.error(
    { namespace, workflow, cause, stack: defectStackOf(error) },
    'cannot update a workflow; trying again',
  );
}

export function logDefect(log: Log, { namespace, name: workflow }: Target, stack: string): void {
  log.error({ namespace, workflow, stack }, 'a workflow met a bug');
}
