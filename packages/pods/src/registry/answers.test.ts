import { expect, onTestFinished, test, vi } from 'vitest';
import { Answers } from './answers.ts';

function counting() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const answers = new Answers<number>({ capacity: 2, success: 60, failure: 10 });
  let asked = 0;
  const ask = (name: string) =>
    answers
      .to({ name }, () => (name === 'bad' ? Promise.reject(++asked) : Promise.resolve(++asked)))
      .catch(Number);
  return ask;
}

test('those who ask at once share one answer', async () => {
  const ask = counting();
  expect(await Promise.all([ask('a'), ask('a'), ask('b')])).toEqual([1, 1, 2]);
});

test('a failure is forgotten sooner than a success', async () => {
  const ask = counting();
  expect([await ask('a'), await ask('bad'), await ask('bad')]).toEqual([1, 2, 2]);
  vi.advanceTimersByTime(10);
  expect([await ask('a'), await ask('bad')]).toEqual([1, 3]);
  vi.advanceTimersByTime(50);
  expect(await ask('a')).toBe(4);
});

test('the answer that was used longest ago makes room', async () => {
  const ask = counting();
  expect(await Promise.all(['a', 'b', 'a', 'c', 'a', 'b'].map(ask))).toEqual([1, 2, 1, 3, 1, 4]);
});
