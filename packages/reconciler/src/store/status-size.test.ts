import { expect, test } from 'vitest';
import { StatusSize } from './status-size.ts';

const nodes = (count: number, value = '') =>
  Array.from({ length: count }, (_, id) => Object({ id, name: '', inputs: { parameters: [{ value }] } }));

test.for([
  [25_000, 0, false],
  [25_001, 0, true],
  [64, 2 ** 20, false],
  [65, 2 ** 20, true],
] as const)(
  '%i nodes of %i characters, each counted twice, are over the limit: %s',
  ([count, size, isOver]) => {
    const [statusSize, all] = [new StatusSize(), nodes(count, 'x'.repeat(size))];
    statusSize.update(all);
    statusSize.update(all);
    expect(statusSize.isOverLimit).toBe(isOver);
  },
);
