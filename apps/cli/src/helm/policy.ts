import { BelayError, parseDuration } from '@belay/core';
import type { UpgradeOptions as Policy } from '@belay/helm-recovery';

/** The options that say how an upgrade recovers, retries and waits. */
export interface PolicyOptions {
  readonly recovery?: string | undefined;
  readonly attempts?: string | undefined;
  readonly deadline?: string | undefined;
  readonly staleAfter?: string | undefined;
  readonly allowDataLoss?: boolean | undefined;
  readonly showNotes?: boolean | undefined;
}

export function readPolicy(options: PolicyOptions): Policy {
  const { recovery = 'forward', attempts = '10', deadline, staleAfter, allowDataLoss, showNotes } = options;
  if (recovery !== 'forward' && recovery !== 'rollback')
    throw usage(`'${recovery}' is no way to recover`, 'Write forward or rollback.');
  if (!/^[1-9]\d*$/.test(attempts))
    throw usage(`'${attempts}' is not a number of attempts`, 'Write 1 or more.');
  return {
    recovery,
    attempts: Number(attempts),
    deadline: optionalDuration(deadline),
    staleAfter: optionalDuration(staleAfter),
    allowDataLoss,
    notes: showNotes,
  };
}

export function optionalDuration(text: string | undefined): number | undefined {
  return text === undefined ? undefined : parseDuration(text);
}

export function usage(reason: string, remedy: string): BelayError {
  return new BelayError('Usage', reason, { remedy });
}
