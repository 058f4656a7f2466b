import fc from 'fast-check';
import { expect, test } from 'vitest';
import { layOut, neighbourOf, stepSize } from './layout.ts';

const step = (id: string, ...children: string[]) => ({ id, type: 'Pod', children });

const graphs = fc
  .array(fc.uniqueArray(fc.integer({ min: 1, max: 9 }), { maxLength: 7 }), { minLength: 1, maxLength: 30 })
  .map((jumps) => jumps.map((ahead, index) => step(String(index), ...ahead.map((by) => String(index + by)))));

test('every step is on the canvas, below those that it follows, and covers no other', () => {
  fc.assert(
    fc.property(graphs, (vertices) => {
      const { positions, width, height } = layOut(vertices);
      const all = [...positions.values()];
      const yOf = (id: string) => positions.get(id)?.y ?? Infinity;
      expect(positions.size).toBe(vertices.length);
      expect(vertices.filter(({ id, children }) => children.some((child) => yOf(child) <= yOf(id)))).toEqual(
        [],
      );
      for (const { x, y } of all) {
        expect(x >= 0 && x + stepSize.width <= width && y + stepSize.height <= height).toBe(true);
        expect(
          all.filter(
            (other) => Math.abs(other.x - x) < stepSize.width && Math.abs(other.y - y) < stepSize.height,
          ),
        ).toHaveLength(1);
      }
    }),
    { seed: 1 },
  );
});

test('a fan-out is a grid with one line in and one out, which the arrow keys cross', () => {
  const ids = Array.from({ length: 1000 }, (_, index) => `s${index}`);
  const layout = layOut([step('first', ...ids), ...ids.map((id) => step(id, 'last')), step('last')]);
  expect([layout.frames.length, layout.lines.length]).toEqual([1, 2]);
  expect(neighbourOf(layout, 's0', { x: 1, y: 0 })).toBe('s1');
  expect(neighbourOf(layout, 's1', { x: 0, y: 1 })).toBe('s5');
  expect(neighbourOf(layout, 's0', { x: -1, y: 0 })).toBeUndefined();
});

test('a cycle, which only an edited status has, is still drawn', () => {
  expect([...layOut([step('a', 'b'), step('b', 'a')]).positions.keys()]).toEqual(['a', 'b']);
});
