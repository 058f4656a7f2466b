import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseRoute, linkTo } from './route.ts';

test('any names come back from their link unchanged', () => {
  const text = fc.string({ minLength: 1, unit: 'grapheme' }).filter((each) => !/^\.\.?$/.test(each));
  const route = fc.record({
    section: fc.constantFrom('workflows', 'cron-workflows'),
    namespace: text,
    name: text,
    query: fc.record({ step: text }),
  });
  fc.assert(
    fc.property(route, (given) => {
      expect(parseRoute(linkTo(given))).toEqual(given);
    }),
    { seed: 1 },
  );
});

test.for(['', '#/workflows/%zz', '#/workflows/../a', '#/workflows/a/%2E%2E'])(
  "'%s' names no view",
  (fragment) => {
    expect(parseRoute(fragment)).toBeUndefined();
  },
);
