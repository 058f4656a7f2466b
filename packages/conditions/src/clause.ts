import type { BelayError, JsonObject } from '@belay/core';

export type Role = 'success' | 'failure';

export interface ClauseResult {
  readonly text: string;
  readonly holds: boolean;
  /** For people: `"Pending"`, `missing`, `1 of 3 replicas are ready`. Long values are cut. */
  readonly seen: string;
}

/** The object under test, with the generation that the caller wrote, if it wrote one. */
export interface Subject {
  readonly object: JsonObject;
  readonly generation: number | bigint | undefined;
  /** Asks whether the object's kind cannot have conditions, for `ready()`. */
  readonly lacksConditions?: (() => Promise<boolean>) | undefined;
}

/** The result of one condition, in whichever language it is written. */
export interface ConditionResult {
  readonly clauses: readonly ClauseResult[];
  /** Set when the condition holds: the clauses that decided it, and their name in a message. */
  readonly match?: { readonly name: string; readonly clauses: readonly ClauseResult[] } | undefined;
  /** Why the condition can never hold, when that is certain. */
  readonly neverHolds?: string | undefined;
  /** Why the condition could not be evaluated. */
  readonly error?: BelayError | undefined;
}
