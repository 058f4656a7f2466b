import { BelayError, type ErrorCode } from '@belay/core';
import { expect, test } from 'vitest';
import { verdictOf, type ComponentOutcome } from './outcome.ts';

const release = { name: 'a', namespace: 'b' };
const done = (action: 'upgraded' | 'skipped', changed: boolean): ComponentOutcome => ({
  ...release,
  action,
  changed,
  revision: 1,
  status: 'deployed',
  attempts: 0,
  cleared: [],
  backups: [],
  milliseconds: 1,
});
const failed = (code: ErrorCode): ComponentOutcome => ({
  ...release,
  action: 'failed',
  error: new BelayError(code, 'no'),
});
const waiting: ComponentOutcome = { ...release, action: 'not-started' };

test.each([
  ['all are done', [done('upgraded', true), done('skipped', false)], 'done'],
  ['one is busy and none changed', [done('skipped', false), failed('Busy'), waiting], 'busy'],
  ['one is busy after a change', [done('upgraded', true), failed('Busy')], 'failed'],
  ['one is busy after CRDs were applied', [done('skipped', true), failed('Busy')], 'failed'],
  ['one is busy and another failed', [failed('Busy'), failed('HelmFailed')], 'failed'],
  ['it was stopped between two', [done('skipped', false), waiting], 'failed'],
])('when %s', (_, outcomes, verdict) => {
  expect(verdictOf(outcomes)).toBe(verdict);
});
