import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BelayError, limits, parseYaml, valueAt } from '../index.ts';
import { readings, refusals, texts } from './cases.fixture.ts';

function errorOf(text: string) {
  try {
    parseYaml(text);
    return undefined;
  } catch (error) {
    if (error instanceof BelayError) return error.about('file');
    throw error;
  }
}

const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index)).join('\n');

test.each(readings)('%j', (text, value) => {
  expect(valueAt(parseYaml(text)[0]?.value, 'v')).toEqual(value);
});

test.each(refusals)('%j is refused', (text, message) => {
  expect(errorOf(text)).toMatchObject({
    code: 'InvalidYaml',
    message: expect.stringContaining(`file:${message}`),
  });
});

test.each([
  ['', []],
  ['# a\n---\n~\n---\n...\n', []],
  ['%YAML 1.1\n--- a\n--- [b]\n---\n- c', ['a', ['b'], ['c']]],
  ['\uFEFFa: 1\n---\n\uFEFFb: 2', [{ a: 1 }, { b: 2 }]],
  ['{"a":1}{"b":2}', [{ a: 1 }, { b: 2 }]],
  ['  a: 1\n  b: 2', [{ a: 1, b: 2 }]],
])('the documents of %j', (text, values) => {
  expect(parseYaml(text).map(({ value }) => value)).toEqual(values);
});

test('an anchor ends with its document', () => {
  expect(errorOf('a: &a 1\n---\nb: *a')?.position).toEqual({ line: 3, column: 4 });
});

test('an alias is a copy, and a repeated key is reported once', () => {
  const [document] = parseYaml('a: &a {k: 1, k: 2}\nb: *a\nc: {<<: *a, k: 3}');
  expect(valueAt(document?.value, 'a')).not.toBe(valueAt(document?.value, 'b'));
  expect(document?.repeatedKeys).toEqual([{ key: 'k', position: { line: 1, column: 14 } }]);
});

test.each([
  [['a'], undefined, [2, 1]],
  [['b', 0, 'k'], undefined, [2, 8]],
  [['b', 1, 'k'], undefined, [2, 8]],
  [['b', 1, 'lost', 'deeper'], undefined, [5, 3]],
  [['b', 1, 'text'], undefined, [6, 3]],
  [['b', 1, 'text'], { line: 3, column: 2 }, [9, 6]],
  [['a', 'k'], { line: 3, column: 2 }, [2, 8]],
])('the position of %j, within %j', (path, within, [line, column]) => {
  const [document] = parseYaml(
    '---\r\na: &a {k: 1}\r\nb:\r\n- *a\r\n- <<: *a\r\n  text: |\r\n\r\n    x\r\n    yz',
  );
  expect(document?.positionOf(path, within)).toEqual({ line, column });
});

test('JSON means the same as YAML', () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: 'binary' }), fc.constantFrom('', '\t', '  '), (value, indent) => {
      const text = JSON.stringify({ value }, null, indent);
      const read = JSON.stringify(parseYaml(text)[0]?.value, (_key, item) =>
        typeof item === 'bigint' ? Number(item) : item,
      );
      expect(read).toBe(JSON.stringify({ value }));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('any text is read, or refused with a position and without being quoted', () => {
  const noise = fc.string({
    unit: fc.constantFrom(...'\n \t-?:,[]{}#&*!|>\'"%\\a'.split(''), '---', 'hunter2'),
  });
  fc.assert(
    fc.property(fc.oneof(texts, noise), (text) => {
      const error = errorOf(text);
      expect(
        error === undefined || (error.position !== undefined && !error.message.includes('hunter2')),
      ).toBe(true);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

const nest = (depth: number, inner = '') => `${'['.repeat(depth)}${inner}${']'.repeat(depth)}`;

test.each([
  ['size', `a: ${'é'.repeat(limits.bytes / 2)}`, 'larger than'],
  ['brackets', '['.repeat(1_000_000), 'nested deeper'],
  ['one level too many', nest(limits.depth + 1), 'nested deeper'],
  ['dashes', '- '.repeat(1_000_000), 'nested deeper'],
  ['long keys', '? '.repeat(1_000_000), 'nested deeper'],
  ['indentation', lines(1000, (index) => `${' '.repeat(index)}a:`), 'nested deeper'],
  ['depth by alias', `a: &a ${nest(150)}\nb: ${nest(150, '*a')}`, 'nested deeper'],
  ['doubled aliases', `- &0 a\n${lines(60, (n) => `- &${n + 1} [*${n}, *${n}]`)}`, 'aliases expand'],
  [
    'doubled merges',
    `- &0 {a: 1}\n${lines(60, (n) => `- &${n + 1} {<<: [*${n}, *${n}]}`)}`,
    'aliases expand',
  ],
  ['a long text by alias', `- &a ${'x'.repeat(2 ** 20)}\n${lines(100, () => '- *a')}`, 'aliases expand'],
])('past the limit: %s', (_name, text, reason) => {
  expect(errorOf(text)).toMatchObject({ code: 'LimitExceeded', reason: expect.stringContaining(reason) });
});

// At these sizes, anything quadratic would outlast the time-out for a hang.
test.each([
  ['depth', () => nest(limits.depth)],
  [
    'spaces',
    () => `- a${' '.repeat(500_000)}b\n c\n- 'a${' '.repeat(500_000)}b\n'\n- "a${' '.repeat(500_000)}b\n"`,
  ],
  ['blank lines', () => `a: b${'\n'.repeat(500_000)}c: >${'\n'.repeat(500_000)} d`],
  ['digits', () => `- ${'1'.repeat(500_000)}x\n- .${'1_'.repeat(500_000)}x`],
])('below the limits: %s', (_name, text) => {
  expect(parseYaml(text())).toHaveLength(1);
});

test('each key of a large map has its position', () => {
  const [document] = parseYaml(lines(50_000, (index) => `k${index}: 1`));
  expect(lines(50_000, (index) => `${document?.positionOf([`k${index}`]).line}`)).toBe(
    lines(50_000, (index) => `${index + 1}`),
  );
});
