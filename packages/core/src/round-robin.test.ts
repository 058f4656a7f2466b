import { expect, test } from 'vitest';
import { RoundRobin } from './round-robin.ts';

test('tenants take turns, and one that is passed over keeps its place', () => {
  const queue = new RoundRobin<string>();
  for (const item of ['a1', 'a2', 'a3', 'b1', 'b2', 'c1']) queue.add(item.charAt(0), item);
  queue.delete('c', 'c1');
  expect(queue.take((tenant) => tenant !== 'a')).toBe('b1');
  expect([1, 2, 3, 4, 5].map(() => queue.take())).toEqual(['a1', 'b2', 'a2', 'a3', undefined]);
  expect(queue.isEmpty).toBe(true);
});
