import fc from 'fast-check';
import { expect, test } from 'vitest';
import { expressionsIn, isReserved, substitute, tagsIn } from './index.ts';

const values = new Map([
  ['a', '1'],
  ['key', 'a'],
  ['tag', '{{a}}'],
  ['open', '{{'],
  ['empty', ''],
  ['inputs.a', 'nested'],
]);
const fill = (text: string) => substitute(text, (name) => values.get(name));

test.each([
  ['{{a}}-{{ a }}-{{\na\t}}', '1-1-1'],
  ['[{{empty}}]', '[]'],
  ['{{ .Values.x }} {{- end }}', '{{ .Values.x }} {{- end }}'],
  ['{"x":{"y":{{a}}}}', '{"x":{"y":1}}'],
  ['{{{a}}}', '{1}'],
  ['}} {{a}} {{', '}} 1 {{'],
  ['{{ never closed {{a}}', '{{ never closed 1'],
  ['{{ .x | default "{{a}}" }}', '{{ .x | default "1" }}'],
  ['{{inputs.{{key}}}}', 'nested'],
  ['{{ inputs.{{empty}}{{key}} }}', 'nested'],
  ['{{tag}}', '{{a}}'],
  ['{{open}}a}}', '{{a}}'],
  ['{{ {{key}} }}', '{{ a }}'],
  ['{{ {{empty}}inputs.{{key}} }}', '{{ inputs.a }}'],
])('%j becomes %j', (text, filled) => {
  expect(fill(text)).toBe(filled);
});

const braces = fc.string({
  unit: fc.constantFrom('{', '}', '{{', '}}', 'a', ' ', 'inputs.', '$&'),
  maxLength: 30,
});

test('a text with no known tag is unchanged', () => {
  fc.assert(
    fc.property(braces, (text) => {
      expect(substitute(text, () => undefined)).toBe(text);
    }),
    { seed: 1 },
  );
});

test('any value is inserted as it is', () => {
  fc.assert(
    fc.property(braces, (value) => {
      expect(substitute('<{{a}}|{{a}}>', () => value)).toBe(`<${value}|${value}>`);
    }),
    { seed: 1 },
  );
});

test('deeply nested braces need no stack', () => {
  const text = `${'{{ '.repeat(50_000)}${'}}'.repeat(50_000)}`;
  expect(fill(text)).toBe(text);
});

test('expansion has a limit', () => {
  expect(() => substitute('{{a}}'.repeat(9), () => 'x'.repeat(2 ** 20))).toThrow('limit of 8 MiB');
});

test('tagsIn lists inner tags first', () => {
  expect(tagsIn('{{ a }} {{inputs.{{b}}}}')).toEqual(['a', 'b', 'inputs.{{b}}']);
});

test('only names under our roots are reserved', () => {
  const names = [
    'workflow.name',
    'item.x',
    'pod.name',
    'item',
    'workflows.x',
    '.Values.steps.x',
    '$labels.pod',
  ];
  expect(names.filter(isReserved)).toEqual(['workflow.name', 'item.x', 'pod.name']);
});

test('an expression starts with {{= and ends at its own closing braces', () => {
  const sources = (text: string) => expressionsIn(text).map(({ source }) => source);
  expect(['{{=a}} {{= {"k": {"n": "}}"}} }}', '{{ =a}}', '{{=a'].map(sources)).toEqual([
    ['a', ' {"k": {"n": "}}"}} '],
    [],
    [],
  ]);
});
