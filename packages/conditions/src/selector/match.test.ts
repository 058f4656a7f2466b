import fc from 'fast-check';
import { expect, test } from 'vitest';
import { holds } from '../verdict.fixture.ts';

const object = {
  phase: 'Running',
  in: 'notin',
  blank: '',
  nothing: null,
  off: false,
  count: '10',
  signed: '+007',
  ratio: 1.5,
  tiny: 1.5e-7,
  huge: 1e21,
  below: -3,
  long: 9007199254740993n,
  words: 'a, b && "c"',
  none: [],
  byNumber: { 0: 'zero' },
  gap: { '': { x: 1 } },
  labels: { 'app.kubernetes.io/name': 'web' },
  tags: ['x', 'y'],
  list: [
    { type: 'Loaded', status: 'True', size: 9, on: true },
    { type: 'Ready', status: 'False', size: 10, on: false, ports: [{ n: 80 }], id: 9007199254740993n },
  ],
};

test.each([
  ['', true],
  [' \t\n', true],
  ['phase=Running', true],
  ['phase == running', false],
  ['phase in(Done,Running)', true],
  ['phase notin (Done, Running)', false],
  ['phase == Running, count == 9', false],
  ['lost == x', false],
  ['lost != x, lost notin (x), ! lost', true],
  ['lost ==', false],
  ['lost < 1', false],
  ['blank ==, nothing =, blank, nothing, off', true],
  ['blank in (), blank in (,a), blank in (a,), blank in (a,,b)', true],
  ['phase in ()', false],
  ['in in (notin), in == notin, in, !notin', true],
  ['off == false', true],
  ['off == False', false],
  ['count > 9, count < 011, signed > 6', true],
  ['count == 10.0', false],
  ['ratio > 0', false],
  ['ratio == 1.5, tiny == 0.00000015, huge == 1000000000000000000000', true],
  ['huge > 0', false],
  ['long == 9007199254740993, long > 9007199254740992', true],
  ['list.1.type == Ready, list.01.type == Ready, byNumber.0 == zero, gap..x == 1', true],
  ['!list.2, !list.length, !phase.length, !constructor, !list.type', true],
  ['labels.app.kubernetes.io/name', false],
  ['none ==', false],
])("Argo's %j is %s", async (text, expected) => {
  expect(await holds(object, text)).toBe(expected);
});

test.each([
  ['count >= 10 && count <= 10', true],
  ['count >= 11', false],
  ['below == -3, below > -4, below in (-3, 1)', true],
  [String.raw`labels.app\.kubernetes\.io/name == web`, true],
  [String.raw`words == "a, b && \"c\"", words in ('a, b && "c"')`, true],
  ['none == "[]", blank == ""', true],
  [`!${'a.'.repeat(100)}a`, true],
  ['list.# == 2, none.# == 0, !phase.#, !labels.#', true],
  ['list.#(type=="Ready").status == False', true],
  ["list.#( type = 'Ready' ).status == True", false],
  ['list.#(type==Ready), !list.#(type=="Gone")', true],
  ['list.#(type!="Loaded").type == Ready', true],
  ['list.#(size>9).type == Ready, list.#(size<=9.5).type == Loaded', true],
  ['list.#(size=="x")', false],
  ['list.#(type>"M").type == Ready', true],
  ['list.#(on==false).type == Ready, list.#(on!=false).type == Loaded', true],
  ['list.#(id==9007199254740993), !list.#(id==9007199254740992)', true],
  ['list.#(type%"R*d?").type == Ready, list.#(type!%"L*").type == Ready', true],
  ['list.#(type%"Rea")', false],
  ['list.#(type%"Ready*y")', false],
  ['list.#(type%"R...y")', false],
  ['list.#(lost!="x")', false],
  ['list.#(ports).type == Ready, list.#(ports.#(n==80)).type == Ready', true],
  ['tags.#(=="y") == y', true],
])('the extension %j is %s', async (text, expected) => {
  expect(await holds(object, text)).toBe(expected);
});

test('a pattern with many stars does not backtrack', async () => {
  expect(await holds({ l: ['a'.repeat(100_000)] }, `l.#(%"${'*a'.repeat(100)}*b")`)).toBe(false);
});

test('quotes and backslashes can spell any key and any value', async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.string({ unit: 'binary', minLength: 1 }),
      fc.string({ unit: 'binary' }),
      async (key, value) => {
        const text = `${key.replace(/./gsu, '\\$&')} == ${JSON.stringify(value)}`;
        expect(await holds({ [key]: value }, text)).toBe(true);
        expect(await holds({ [key]: `${value}x` }, text)).toBe(false);
      },
    ),
    { seed: 2, numRuns: 500 },
  );
});
