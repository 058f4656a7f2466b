import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseCondition } from '../index.ts';
import { errorOf, outcomeOf, verdictOf } from '../verdict.fixture.ts';

test.each([
  ['a == b || c == d', 8, "'path in (a, b)'"],
  ['a == b or c', 8, 'For OR'],
  ['a == b and c', 8, "'&&'"],
  ['a == b & c', 8, "'&&'"],
  ['a IN (b)', 3, "Write 'in'"],
  ['a not in (b)', 3, "Write 'notin'"],
  ['a in b', 6, "'(a, b)'"],
  ['a in (b', 8, "'(a, b)'"],
  ['a[0].b', 2, 'conditions.0.type'],
  ['a[?(@.type=="Ready")]', 2, '#(type=="Ready")'],
  ["a['b']", 2, 'escape its own dots'],
  ['a.*.b', 3, 'no wildcards'],
  ['{.status.phase} == Active', 1, 'not a JSONPath'],
  ['.status.phase == Active', 1, 'not a JSONPath'],
  ['jsonpath={.status.phase}', 10, 'not a JSONPath'],
  ['a === b', 3, "'==' once"],
  ['a <> b', 3, "Write '!='"],
  ['a => 1', 3, "Write '>='"],
  ['a =~ b', 3, 'matches'],
  ['a > 1.5', 5, '64-bit integer'],
  ['a > 9223372036854775808', 5, '64-bit integer'],
  ['a >', 4, '64-bit integer'],
  ['a == nginx:1.2', 6, '"nginx:1.2"'],
  ['a == two words', 10, 'quotes around free text'],
  ['a == "b', 6, 'closing "'],
  ['a == "\\q"', 6, 'Double each backslash'],
  ['a,', 3, 'Remove the last'],
  ['a,,b', 3, 'field name'],
  ['!a == b', 1, "'!=' or 'notin'"],
  ['(a == b)', 1, 'no parentheses'],
  ['Ready()', 6, "'ready()'"],
  ['!ready()', 1, 'cannot be negated'],
  ['CEL: true', 4, "'cel:' in lower case"],
  ['a#', 2, "'a.#'"],
  ['a.#.b', 3, 'one value'],
  ['a.#(b==1)#', 10, 'one value'],
  ['a.#(b==1 && c==2)', 10, 'one comparison'],
  ['a.#(b=="c"', 11, "expected ')'"],
])('%s is refused at column %i, with the fix', async (text, column, fix) => {
  const error = await errorOf(() => parseCondition(text, 'success'));
  expect(error).toMatchObject({ code: 'InvalidCondition', position: { line: 1, column } });
  expect(error.reason).toContain(`success condition '${text}' failed to parse: column ${column}: `);
  expect(error.reason).toContain(fix);
});

test('ready() is refused in a failure condition', async () => {
  const { reason } = await errorOf(() => parseCondition('a,\nready()', 'failure'));
  expect(reason).toMatch(
    /^fail condition 'a,\nready\(\)' failed to parse: line 2, column 1: .*success condition/,
  );
});

test.each([
  ['characters', 'a'.repeat(1_000_000)],
  ['clauses', `${'a,'.repeat(256)}a`],
  ['levels', `${'#('.repeat(33)}a${')'.repeat(33)}`],
  ['characters', `a.#(b%"${'?'.repeat(257)}")`],
  ['levels', `cel: ${'('.repeat(33)}true${')'.repeat(33)}`],
])('a text past the limit on %s is refused', async (unit, text) => {
  const { reason } = await errorOf(() => parseCondition(text, 'success'));
  expect(reason).toMatch(new RegExp(`the limit of \\d+ ${unit}`));
  expect(reason.length).toBeLessThan(1000);
});

test.each([
  ['failure', 'a != b', ["Write 'a && a != b'"]],
  ['failure', 'a notin (b)', ['while the field is missing']],
  ['failure', 'a && a != b', []],
  ['failure', 'a == b, c > 1', ['commas mean OR']],
  ['failure', 'a in (b, c)', []],
  ['success', 'a != b, c', []],
  ['success', 'metadata.labels.app.kubernetes.io/name == x', ['labels.app\\.kubernetes\\.io/name']],
  ['success', 'spec.template.metadata.annotations.a.b', ['annotations.a\\.b']],
  ['success', 'metadata.labels.app\\.kubernetes\\.io/name == x', []],
  ['success', 'spec.labels.a.b', []],
  ['success', 'ready', ["'ready()'"]],
  ['success', 'condition=Available', ['#(type=="Available")']],
] as const)('warnings about the %s condition %s', async (role, text, parts) => {
  const { warnings } = await parseCondition(text, role);
  expect(warnings).toEqual(parts.map((part) => expect.stringContaining(part)));
});

test('any text gives a verdict or InvalidCondition', async () => {
  const token = fc.constantFrom(
    ...`a b 0 . . # #( ( ) , ! = == != < >= in notin && " ' \\ % * - é ready()`.split(' '),
    ' ',
  );
  const text = fc.oneof(fc.string({ unit: token, maxLength: 12 }), fc.string({ unit: 'binary' }));
  await fc.assert(
    fc.asyncProperty(text, async (success) => {
      const outcome = await outcomeOf(() =>
        verdictOf({ a: [{ b: 0 }, null, 'a'], b: { a: true } }, { success }),
      );
      expect(['ok', 'InvalidCondition']).toContain(outcome);
    }),
    { seed: 1, numRuns: 5000 },
  );
});
