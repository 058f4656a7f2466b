import type { FieldPath } from '@belay/core';
import type { RetryStrategy, Synchronization } from '../spec/schema.ts';
import { readCount, readPause, readRetryPolicy } from '../spec/settings.ts';
import { support } from '../spec/support.ts';
import { indexed, type Findings } from './findings.ts';
import { checkAllTags, checkExpression, settingChecker } from './tags.ts';
import { extend, type Vocabulary } from './vocabulary.ts';

export const retryVariables = [
  'retries',
  ...['exitCode', 'status', 'duration', 'message'].map((name) => `lastRetry.${name}`),
];

export function checkRetryStrategy(
  findings: Findings,
  path: FieldPath,
  strategy: RetryStrategy | undefined,
  vocabulary: Vocabulary,
): void {
  if (strategy === undefined) return;
  const setting = settingChecker(findings, path, vocabulary);
  setting(['limit'], strategy.limit, readCount);
  setting(['retryPolicy'], strategy.retryPolicy, readRetryPolicy);
  if (strategy.expression)
    checkExpression(
      findings,
      [...path, 'expression'],
      strategy.expression,
      extend(vocabulary, retryVariables),
    );
  const { backoff = {} } = strategy;
  setting(['backoff', 'factor'], backoff.factor, readCount);
  for (const field of ['duration', 'cap', 'maxDuration'] as const)
    setting(['backoff', field], backoff[field], readPause);
  if (!backoff.duration && (backoff.factor || backoff.cap))
    findings.error([...path, 'backoff', 'duration'], 'is required beside factor and cap');
}

export function checkSynchronization(
  findings: Findings,
  path: FieldPath,
  synchronization: Synchronization | undefined,
  vocabulary: Vocabulary,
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
  checkAllTags(findings, path, synchronization, vocabulary);
  for (const [at, lock] of both('mutex', mutex, 'mutexes', mutexes)) findings.support(at, lock, support.lock);
  for (const [at, lock] of both('semaphore', semaphore, 'semaphores', semaphores)) {
    if (!findings.support(at, lock, support.lock) && !lock.configMapKeyRef)
      findings.error([...at, 'configMapKeyRef'], 'is required');
  }
}
