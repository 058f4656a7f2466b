import { expect, test } from 'vitest';
import { withTexts } from './yaml-edit.ts';

const pem = 'one\ntwo\n';
const set = (source: string, paths: string, text = pem) =>
  withTexts(
    source,
    paths
      .split(' ')
      .map((path) => ({ path: path.split('.').map((key) => (/^\d$/.test(key) ? +key : key)), text })),
    'values.yaml',
  );

const rows = [
  [
    'a block',
    '# top\ntls:\n    crt: |- # mine\n          old\n\n    # next\n    n: 0x1F\n',
    'tls.crt',
    '# top\ntls:\n    crt: | # mine\n          one\n          two\n\n    # next\n    n: 0x1F\n',
  ],
  ['a folded block', 'ca: >\n  old\nb: 1\n', 'ca', 'ca: |\n  one\n  two\nb: 1\n'],
  ['double quotes', 'ca:   "old\\n" # mine\n', 'ca', 'ca:   "one\\ntwo\\n" # mine\n'],
  ['empty quotes', 'ca: "" # mine\nb: 1\n', 'ca', 'ca: | # mine\n  one\n  two\nb: 1\n'],
  ['no value', 'ca:\nb: 1\n', 'ca', 'ca: |\n  one\n  two\nb: 1\n'],
  ['only a comment', 'ca: # mine\nb: 1\n', 'ca', 'ca: | # mine\n  one\n  two\nb: 1\n'],
  [
    'a missing key',
    'tls:\n   a:\n   - 1 # one\n\n# next\nb: 1\n',
    'tls.crt',
    'tls:\n   a:\n   - 1 # one\n   crt: |\n     one\n     two\n\n# next\nb: 1\n',
  ],
  ['a missing map', 'a: |\n  x\n', 'on.crt', 'a: |\n  x\n"on":\n  crt: |\n    one\n    two\n'],
  ['a null map', 'tls: ~ # mine\nb: 1\n', 'tls.crt', 'tls: # mine\n  crt: |\n    one\n    two\nb: 1\n'],
  ['a bare map', 'tls:\nb: 1\n', 'tls.crt', 'tls:\n  crt: |\n    one\n    two\nb: 1\n'],
  ['an empty map', 'tls: {}\n', 'tls.a tls.b', 'tls: {"a": "one\\ntwo\\n", "b": "one\\ntwo\\n"}\n'],
  ['JSON', '{\n  "a":"old"\n}', 'a b.c', '{\n  "a":"one\\ntwo\\n",\n  "b": {"c": "one\\ntwo\\n"}\n}'],
  ['no values', '---\n# none\n', 'ca', '---\n# none\nca: |\n  one\n  two\n'],
  [
    'an item of a list',
    'l:\n- a: 1\n  ca: x\n- b\n',
    'l.0.ca',
    'l:\n- a: 1\n  ca: |\n    one\n    two\n- b\n',
  ],
  ['an anchor and its alias', 'a: &ca |\n  old\nb: *ca\n', 'b a', 'a: &ca |\n  one\n  two\nb: *ca\n'],
  ['an alias alone', 'a: &ca old\nb: *ca\n', 'b', 'a: &ca old\nb: |\n  one\n  two\n'],
  ['a later document', 'ca: a\n---\nca: b\n', 'ca', 'ca: a\n---\nca: |\n  one\n  two\n'],
  ['a key written twice', 'ca: a\nca: b\n', 'ca', 'ca: a\nca: |\n  one\n  two\n'],
] as const;

test.for(rows)('%s is edited in place, also with CRLF and a byte order mark', ([, source, paths, edited]) => {
  const windows = (text: string) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  expect(set(source, paths)).toBe(edited);
  expect(set(windows(source), paths)).toBe(windows(edited));
  expect(set(edited, paths)).toBe(edited);
});

test.for([
  ['ca: b2xk # mine', 'ca: bmV3 # mine'],
  ["ca: 'b2xk'\n", "ca: 'bmV3'\n"],
  ['ca: |\n  b2xk\n', 'ca: |-\n  bmV3\n'],
] as const)('base64 keeps the style of %j', ([source, edited]) => {
  expect(set(source, 'ca', 'bmV3')).toBe(edited);
});

test('a block at the end of a file gets its last line break', () => {
  expect(set('ca: old', 'ca')).toBe('ca: |\n  one\n  two\n');
});

test.for([
  ['a: &ca old\nb: *ca\n', 'a', /a cannot be set without changing another value/],
  ['a: &tls {crt: old}\nb: *tls\n', 'b.crt', /without anchors/],
  ['a: 1\rb: 2\r', 'b', /lines that end in CR alone/],
  ['a: [1]\n', 'a.crt', /no place for a text at a.crt/],
  ['a: "one\ntwo"\n', 'b', /values.yaml:1:\d+: Belay cannot edit this YAML/],
] as const)('%j is refused for %s', ([source, path, message]) => {
  expect(() => set(source, path)).toThrow(message);
});
