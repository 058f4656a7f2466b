import type { CommonStatus, JsonObject, StatusCondition } from '@belay/core';
import { shorten } from '../display.ts';

export interface Readiness {
  /** `failed` means that waiting longer will not help. */
  readonly state: 'ready' | 'failed' | 'pending';
  readonly reason: string;
}

export type Rule = (object: JsonObject) => Readiness;

export const ready = (reason: string): Readiness => ({ state: 'ready', reason });
export const failed = (reason: string): Readiness => ({ state: 'failed', reason });
export const pending = (reason: string): Readiness => ({ state: 'pending', reason });

/** The condition with this type, and with this status if one is given. */
export function conditionOf(
  { conditions }: CommonStatus,
  type: string,
  status?: 'True' | 'False',
): StatusCondition | undefined {
  return conditions?.find(
    (entry) => entry.type === type && (status === undefined || entry.status === status),
  );
}

/** Adds the `reason` and `message` of a condition or a status, where it has them. */
export function because(summary: string, { reason, message }: StatusCondition = {}): string {
  const details = [reason, message].filter(Boolean).join(': ');
  return details === '' ? summary : `${summary}: ${shorten(details)}`;
}

export function phaseOf({ phase = 'not set yet' }: CommonStatus): string {
  return shorten(phase);
}
