import { expect, test } from 'vitest';
import { isSatisfied, parseDepends, termsOf } from './index.ts';

test.each([
  ['yes', true],
  ['!yes', false],
  ['!!yes', true],
  ['yes || no && no', true],
  ['(yes || no) && no', false],
  ['!no && no', false],
  ['!(no && no)', true],
  ['no||\n  yes.Failed', true],
])('%j is %s', (text, value) => {
  expect(isSatisfied(parseDepends(text), ({ task }) => task === 'yes')).toBe(value);
});

test('terms keep their task and result', () => {
  expect(termsOf(parseDepends('task-1 && !(B.Errored || constructor.Omitted)'))).toEqual([
    { type: 'task', task: 'task-1' },
    { type: 'task', task: 'B', result: 'Errored' },
    { type: 'task', task: 'constructor', result: 'Omitted' },
  ]);
});

test.each([
  ['', 'expected a task name, found the end'],
  ['A &&', 'expected a task name, found the end'],
  ['A & B', "expected '&&' or '||', found '&'"],
  ['A, B', "expected '&&' or '||', found ','"],
  ['(A', "expected ')', found the end"],
  ['A.Failed.Twice', "expected a task name, found 'A.Failed.Twice'"],
  ['A.Error', "task result 'Error' for task 'A' is invalid. Did you mean 'Errored'?"],
  ['A.', 'Use one of: Succeeded, Failed'],
  [`${'('.repeat(101)}A${')'.repeat(101)}`, 'limit of 100 levels'],
])('%j is refused', (text, message) => {
  expect(() => parseDepends(text)).toThrow(message);
});

test('a long list is not deep', () => {
  expect(termsOf(parseDepends(Array(50_000).fill('A').join(' && ')))).toHaveLength(50_000);
});
