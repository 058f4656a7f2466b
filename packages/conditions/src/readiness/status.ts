import { listAt, numberAt, textAt, type Json, type JsonObject } from '@belay/core';
import { brief } from '../seen.ts';

export interface Readiness {
  /** `failed` means that waiting longer will not help. */
  readonly state: 'ready' | 'failed' | 'pending';
  readonly reason: string;
}

export type Rule = (object: JsonObject) => Readiness;

export const ready = (reason: string): Readiness => ({ state: 'ready', reason });
export const failed = (reason: string): Readiness => ({ state: 'failed', reason });
export const pending = (reason: string): Readiness => ({ state: 'pending', reason });

/** The entry of `status.conditions` with this type, and with this status if one is given. */
export function conditionOf(object: JsonObject, type: string, status?: 'True' | 'False'): Json | undefined {
  return listAt(object, 'status', 'conditions').find(
    (entry) => textAt(entry, 'type') === type && (status === undefined || textAt(entry, 'status') === status),
  );
}

/** A counter of the status. The API server leaves out zeros. */
export function count(object: JsonObject, field: string): number {
  return numberAt(object, 'status', field) ?? 0;
}

/** Adds the `reason` and `message` of a condition or a status, where it has them. */
export function because(summary: string, source: Json | undefined): string {
  const details = [textAt(source, 'reason'), textAt(source, 'message')].filter(Boolean).join(': ');
  return details === '' ? summary : `${summary}: ${brief(details)}`;
}

export function phaseOf(object: JsonObject): string {
  return brief(textAt(object, 'status', 'phase') ?? 'not set yet');
}
