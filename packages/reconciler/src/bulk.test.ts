import { expect, test } from 'vitest';
import { Bulk } from './bulk.ts';

const nodes = (count: number, value = '') =>
  Array.from({ length: count }, (_, id) => Object({ id, name: '', inputs: { parameters: [{ value }] } }));

test.for([
  [25_000, 0, false],
  [25_001, 0, true],
  [64, 2 ** 20, false],
  [65, 2 ** 20, true],
] as const)(
  '%i nodes of %i characters, each weighed twice, are excessive: %s',
  ([count, size, excessive]) => {
    const [bulk, all] = [new Bulk(), nodes(count, 'x'.repeat(size))];
    bulk.weigh(all);
    bulk.weigh(all);
    expect(bulk.isExcessive).toBe(excessive);
  },
);
