import fc from 'fast-check';
import { expect, test } from 'vitest';
import { goJson, jsonChildren, parseJson, sameJson, stringifyJson, valueAt, type Json } from './index.ts';
import { exactInteger } from './json.ts';

const integers = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n);
const strings = fc.oneof(
  fc.string({ unit: 'binary' }),
  integers.chain((integer) => fc.constantFrom(`${integer}`, `": ${integer}`, `\\", ${integer},\\`)),
  fc.constant('__proto__'),
);
const fractions = fc.double({ noNaN: true, noDefaultInfinity: true }).filter((n) => !Number.isInteger(n));
const { value: values } = fc.letrec<{ value: Json }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true),
    integers.map(exactInteger),
    fractions,
    strings,
    fc.array(tie('value')),
    fc.dictionary(strings, tie('value')),
  ),
}));

test('every value survives being written and read', () => {
  fc.assert(
    fc.property(values, fc.constantFrom(0, 2), (value, indent) => {
      expect(sameJson(parseJson(stringifyJson(value, indent)), value)).toBe(true);
      expect(sameJson(parseJson(goJson(value)), value)).toBe(true);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test.each([
  ['9007199254740991', 9007199254740991],
  ['9007199254740992', 9007199254740992n],
  ['[-9223372036854775808,"9223372036854775807"]', [-(2n ** 63n), '9223372036854775807']],
  [
    '[0.12345678901234567, 12345678901234567.5, 1000000000000000e3]',
    [0.12345678901234566, 12345678901234568, 1e18],
  ],
  ['1000000000000000000000', 1e21],
])('%s', (text, value) => {
  expect(parseJson(text)).toEqual(value);
});

test.each([
  '{9007199254740993: 1}',
  '{"a":1, 9007199254740993 :1}',
  '[09007199254740993]',
  '[9007199254740993',
])('%s is not JSON', (text) => {
  expect(() => parseJson(text)).toThrow(SyntaxError);
});

test('a long integer is found after megabytes of escapes', () => {
  const value = ['"\n'.repeat(3_000_000), 2n ** 62n];
  expect(sameJson(parseJson(stringifyJson(value)), value)).toBe(true);
});

test("Go's JSON has its keys in code point order and its markup escaped", () => {
  expect(goJson({ '😀': 1, '\uffff': 2, 10: '<&>\u2028', 9: null, gone: undefined })).toBe(
    '{"10":"\\u003c\\u0026\\u003e\\u2028","9":null,"\uffff":2,"😀":1}',
  );
});

test('a path never reaches a prototype', () => {
  expect([valueAt({}, 'constructor'), valueAt([], 'length'), valueAt('ab', 0)]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

test.each<[Json, Json, boolean]>([
  [{ a: 1, b: [2] }, { b: [2], a: 1, c: undefined }, true],
  [{ a: null }, {}, false],
  [[1, 2], [2, 1], false],
  [[], {}, false],
  [1e18, 10n ** 18n, true],
  [2 ** 53, 2n ** 53n + 1n, false],
])('sameJson, case %#', (a, b, same) => {
  expect([sameJson(a, b), sameJson(b, a)]).toEqual([same, same]);
});

test('the children of a JSON text keep their spelling', () => {
  expect(jsonChildren(' [ {"z" : 1.0, "2": [ ]}, "a, \\"] b" , 1e3 ]')).toEqual([
    '{"z":1.0,"2":[]}',
    '"a, \\"] b"',
    '1e3',
  ]);
  expect(jsonChildren('{"a": {"b": null}, "": ""}')).toEqual(['"a"', '{"b":null}', '""', '""']);
  const splitsAsParsed = (list) => {
    expect(jsonChildren(stringifyJson(list, 2))).toEqual(list.map((item) => stringifyJson(item)));
  };
  fc.assert(fc.property(fc.array(values), splitsAsParsed), { seed: 5, numRuns: 300 });
});
