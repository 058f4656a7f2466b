import type { FieldPath } from '@belay/core';
import type { RetryStrategy, Synchronization } from '../spec/schema.ts';
import { readCount, readRetryPolicy, readSeconds } from '../spec/settings.ts';
import { unsupportedFields } from '../spec/unsupported-fields.ts';
import { extend, type KnownVariables } from './known-variables.ts';
import { indexed, type ProblemList } from './problem-list.ts';
import { checkAllTags, checkExpression, settingChecker } from './tags.ts';

export const retryVariables = [
  'retries',
  ...['exitCode', 'status', 'duration', 'message'].map((name) => `lastRetry.${name}`),
];

export function checkRetryStrategy(
  problems: ProblemList,
  path: FieldPath,
  strategy: RetryStrategy | undefined,
  known: KnownVariables,
): void {
  if (strategy === undefined) return;
  const setting = settingChecker(problems, path, known);
  setting(['limit'], strategy.limit, readCount);
  setting(['retryPolicy'], strategy.retryPolicy, readRetryPolicy);
  if (strategy.expression)
    checkExpression(problems, [...path, 'expression'], strategy.expression, extend(known, retryVariables));
  const { backoff = {} } = strategy;
  setting(['backoff', 'factor'], backoff.factor, readCount);
  for (const field of ['duration', 'cap', 'maxDuration'] as const)
    setting(['backoff', field], backoff[field], readSeconds);
  if (!backoff.duration && (backoff.factor || backoff.cap))
    problems.error([...path, 'backoff', 'duration'], 'is required beside factor and cap');
}

export function checkSynchronization(
  problems: ProblemList,
  path: FieldPath,
  synchronization: Synchronization | undefined,
  known: KnownVariables,
): void {
  const { mutex, mutexes, semaphore, semaphores } = synchronization ?? {};
  const both = <T>(
    one: string,
    single: T | undefined,
    many: string,
    list: T[] | undefined,
  ): [FieldPath, T][] => [
    ...indexed([...path, many], list),
    ...(single ? [[[...path, one], single] satisfies [FieldPath, T]] : []),
  ];
  checkAllTags(problems, path, synchronization, known);
  for (const [at, lock] of both('mutex', mutex, 'mutexes', mutexes))
    problems.refuseFields(at, lock, unsupportedFields.lock);
  for (const [at, lock] of both('semaphore', semaphore, 'semaphores', semaphores)) {
    if (!problems.refuseFields(at, lock, unsupportedFields.lock) && !lock.configMapKeyRef)
      problems.error([...at, 'configMapKeyRef'], 'is required');
  }
}
