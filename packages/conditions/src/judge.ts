import { valueAt, type JsonObject } from '@belay/core';
import { testCel } from './cel/condition.ts';
import type { ClauseResult, ConditionResult, Subject } from './clause.ts';
import type { Condition } from './condition.ts';
import { whyStale } from './generation.ts';
import { testSelector } from './selector/match.ts';
import { readyClause } from './selector/syntax.ts';

export interface Verdict {
  readonly state: 'met' | 'failed' | 'pending';
  /** One line: the clauses that decided the state, each with the value that it saw. */
  readonly reason: string;
  readonly success: readonly ClauseResult[];
  readonly failure: readonly ClauseResult[];
}

export interface Criteria {
  /** Without one, anything that has not failed is met. */
  readonly success?: Condition | undefined;
  readonly failure?: Condition | undefined;
}

type Circumstances = Partial<Omit<Subject, 'object'>>;

/**
 * Failure is tested first and wins. A status about a generation older than the one that the caller wrote decides
 * nothing. Rejects with `EvaluationFailed` when the verdict depends on CEL that cannot be evaluated.
 */
export async function judge(object: JsonObject, criteria: Criteria & Circumstances): Promise<Verdict> {
  const subject = { object, generation: criteria.generation, lacksConditions: criteria.lacksConditions };
  const failure = criteria.failure && (await test(criteria.failure, subject));
  const success = criteria.success && (await test(criteria.success, subject));
  const { state, reason } = decide(subject, success, failure);
  return { state, reason, success: success?.clauses ?? [], failure: failure?.clauses ?? [] };
}

async function test({ parsed }: Condition, subject: Subject): Promise<ConditionResult> {
  return parsed.language === 'cel' ? testCel(parsed, subject) : testSelector(parsed, subject);
}

function decide(
  { object, generation }: Subject,
  success: ConditionResult | undefined,
  failure: ConditionResult | undefined,
): Pick<Verdict, 'state' | 'reason'> {
  const stale = whyStale(valueAt(object, 'status'), generation);
  if (stale !== undefined && (success ?? failure) !== undefined) {
    return { state: 'pending', reason: `the status is stale: ${stale}` };
  }

  if (failure?.error !== undefined) throw failure.error;
  if (failure?.match !== undefined) {
    const seen = failure.match.clauses.map((clause) => clause.seen).join(' and ');
    return {
      state: 'failed',
      reason: `failure condition '${failure.match.name}' evaluated true (saw ${seen})`,
    };
  }

  if (success?.error !== undefined) throw success.error;
  if (success?.neverHolds !== undefined) return { state: 'failed', reason: success.neverHolds };
  if (success === undefined || success.clauses.length === 0) {
    return { state: 'met', reason: failure === undefined ? 'nothing to wait for' : 'no failure was seen' };
  }
  return success.match === undefined
    ? { state: 'pending', reason: describeClauses(success.clauses.filter(({ holds }) => !holds)) }
    : { state: 'met', reason: describeClauses(success.clauses) };
}

function describeClauses(clauses: readonly ClauseResult[]): string {
  return clauses
    .map(({ text, seen }) => (text === readyClause ? `${text} (${seen})` : `${text} (saw ${seen})`))
    .join(', ');
}
