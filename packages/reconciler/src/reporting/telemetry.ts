import { BelayError, defectStackOf } from '@belay/core';
import type { Target } from '@belay/kube';

/** A subset of pino's logger. Never log a node's message: it may quote what a step read from a Secret. */
export type Log = Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>;

export interface Meters {
  workflowFinished(phase: string, seconds: number): void;
  statusWritten(seconds: number): void;
  statusConflict(): void;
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
