import type { ProgramExit } from '@belay/helm-recovery';
import { expect, test } from 'vitest';
import { failureOf } from './check.ts';

const key = `${'k'.repeat(600)}\n  more`;

test.for<[Partial<ProgramExit>, number | undefined, string | undefined]>([
  [{ status: 0, stderr: 'a warning' }, undefined, undefined],
  [{ status: 0 }, 2000, 'it took more than 2s'],
  [{ stdout: 'a\nb\r\n\nc\nd\n' }, undefined, 'it ended with status 1; stdout: b c d'],
  [{ stdout: 'FAIL', stderr: 'oh' }, undefined, 'it ended with status 1; stdout: FAIL; stderr: oh'],
  [{ stdout: `saw ${key}` }, undefined, 'it ended with status 1; stdout: saw ***'],
  [{ status: null, killedBy: 'SIGSEGV' }, undefined, 'it ended with SIGSEGV'],
  [{ status: -2, startError: 'ENOENT' }, undefined, 'it did not start (ENOENT)'],
])('the failure of a check, case %#', ([exit, exceeded, expected]) => {
  const redact = (text: string) => text.replace(key, '***');
  expect(failureOf({ status: 1, stdout: '', stderr: '', ...exit }, exceeded, redact)).toBe(expected);
});
