import fc from 'fast-check';
import { expect, test } from 'vitest';
import { evaluateWhen } from './when.ts';

test.each([
  '',
  'heads == heads',
  "heads == 'heads'",
  '"a b" == \'a b\'',
  String.raw`'it\'s' != x`,
  '1.10 == 1.1',
  '007 == 7',
  '9 < 10',
  '-1 < 0',
  '1 + 2 * 3 == 7 && 10 - 3 - 2 == 5 && 7 % 2 == 1 && 2 ** 3 == 8',
  "a + 1 == 'a1'",
  'heads =~ hea',
  "heads !~ '^ea'",
  'a in (a, b)',
  "'2024-01-02' == '2024-01-02 00:00'",
  "'2024-01-02T01:00:00+02:00' < '2024-01-02'",
  '( heads == tails &&\n  a == b\n) || !(1 > 2)\n',
  'true || 1 - a',
  '(1 > 2 ? a : b) == b',
])('%j holds', (text) => expect(evaluateWhen(text)).toBe(true));

test.each(['false', "1 == '1'", "true == 'true'", 'True == true', "'9' < '10'", 'c in (a, b)'])(
  '%j does not hold',
  (text) => expect(evaluateWhen(text)).toBe(false),
);

test.each([
  [
    'us-east == us-east',
    "'-' cannot be used on the string 'us' and the string 'east'. Put each value in quotes",
  ],
  ['v1.2 == v1.2', "cannot read 'v1.2'"],
  ['1.2.3 == 1.2.3', "cannot read '1.2.3'"],
  ['a b == a b', "unexpected 'b'"],
  [' == a', "unexpected '=='"],
  ['a == ', 'unexpected end'],
  ['a = a', "Compare with '=='"],
  ['true and true', "Join conditions with '&&'"],
  ['a in (a)', 'at least two items'],
  ['"it\'s" == a', 'Write a backslash'],
  ['True', "gives the string 'True', not true or false"],
  ['1', 'gives 1, not true or false'],
  [`${'('.repeat(5000)}true`, 'nested more than 200 deep'],
])('%#: an error says what is wrong', (text, message) => expect(() => evaluateWhen(text)).toThrow(message));

test('a long chain, and a long string, need no deep stack', () => {
  expect(evaluateWhen(`${'a == b || '.repeat(50_000)}true`)).toBe(true);
  expect(evaluateWhen(`'${'a'.repeat(1_000_000)}' != ''`)).toBe(true);
});

test('any text gives a boolean or an error of ours', () => {
  const token = fc.constantFrom(
    ...String.raw`( ) , ? : ?? ! ~ - + / % ** << & && || == < =~ in a 1 0 . true 'a' '(' ' [ \ 0x`.split(' '),
  );
  const text = fc.oneof(
    fc.array(token, { maxLength: 9 }).map((tokens) => tokens.join(' ')),
    fc.string({ unit: 'binary' }),
  );
  const outcomeOf = (source) => {
    try {
      return typeof evaluateWhen(source);
    } catch (error) {
      return error.code;
    }
  };
  fc.assert(
    fc.property(text, (source) => {
      expect(['boolean', 'InvalidExpression', 'EvaluationFailed']).toContain(outcomeOf(source));
    }),
    { seed: 1, numRuns: 10_000 },
  );
});
