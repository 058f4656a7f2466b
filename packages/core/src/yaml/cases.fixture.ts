import fc from 'fast-check';

/** Texts with the value that kubectl finds under `v`. */
export const readings: [string, unknown][] = [
  [
    'v: [y, Yes, ON, n, off, FALSE, ~, Null, yEs, "yes"]',
    [true, true, true, false, false, false, null, null, 'yEs', 'yes'],
  ],
  ['v: [0644, 0o644, 0x1F, -0b11, 1_000, +1, 08, 0_7]', [420, 420, 31, -3, 1000, 1, 8, 7]],
  ['v: [1e3, 1., .5, 09.5, .5_5, 1.10]', [1000, 1, 0.5, 9.5, 0.55, 1.1]],
  [
    'v: [1:30, 2001-01-01, _1, ._5, 1e, 0x, 1e400, 1.2.3]',
    ['1:30', '2001-01-01', '_1', '._5', '1e', '0x', '1e400', '1.2.3'],
  ],
  ['v: [9007199254740993, -9223372036854775808]', [9007199254740993n, -(2n ** 63n)]],
  ['v: [!!str 1, !!int "1", !!float 1, ! 1, !own 1, !!binary aGk=]', ['1', 1, 1, '1', '1', 'hi']],
  ['v: {1: a, y: b, 0x10: c, "on": d}', { 1: 'a', true: 'b', 16: 'c', on: 'd' }],
  ['v: {a: 1, a: 2}', { a: 2 }],
  ['v: {__proto__: {a: 1}}', JSON.parse('{"__proto__": {"a": 1}}')],

  ['a: &a [1]\nv: [*a, &a 2, *a]', [[1], 2, 2]],
  ['a: &a 1\nb: &b [*a]\nc: &a 2\nv: *b', [1]],
  ['a: &a k\nv:\n  *a: 1', { k: 1 }],
  ['a: &a\n  &b k: 1\nv: [*a, *b]', [{ k: 1 }, 'k']],
  ['a: &a {x: 1, z: 1}\nv: {<<: *a, x: 2}', { x: 2, z: 1 }],
  ['a: &a {x: 1}\nv: {x: 2, <<: *a}', { x: 1 }],
  ['v: {<<: [{x: 1}, {x: 2, z: 2}]}', { x: 1, z: 2 }],
  ['v: {"<<": {x: 1}, a: <<}', { '<<': { x: 1 }, a: '<<' }],

  ['v:\n- a\n- - b\n  -\n- c: 1\n  d:\n  - e', ['a', ['b', null], { c: 1, d: ['e'] }]],
  ['v:\n  ? a\n  : - b\n  ? c', { a: ['b'], c: null }],
  ['v:\n  w: [\na,\n  b c\nd\n]\n  x: {\n"e":1, # f\n}', { w: ['a', 'b c d'], x: { e: 1 } }],
  [
    'v: [a: b, a:1, http://x, -, a:, {c, d: }]',
    [{ a: 'b' }, 'a:1', 'http://x', '-', 'a:', { c: null, d: null }],
  ],
  ['v:\t[\n\ta,\tb,\n\t]\t# c', ['a', 'b']],
  ['v: ["a"#b\n, c#d,#e\n]#f', ['a', 'c#d']],

  ['v: a  b \n  - c\n\n  d # e', 'a  b - c\nd'],
  ['v: \u00a0é😀\u00a0', '\u00a0é😀\u00a0'],
  ['v:\n  w: "\n  a \nb\n\n c "', { w: ' a b\nc ' }],
  ["v:\n- 'it''s \\n\n\n#a'", ["it's \\n\n#a"]],
  [String.raw`v: "\x41\u00e9\U0001F600\e\0\t\ \"\'\\"`, 'Aé😀\x1b\0\t "\'\\'],
  ['v: "a \\\n  b\\\n\n  c"', 'a b\nc'],
  ['v: |\n\n  a\n   \tb\n\n  # c\n\n # d', '\na\n \tb\n\n# c\n'],
  ['v: |\n  a', 'a\n'],
  ['v: |-#c\n  a\n\n', 'a'],
  ['v: |+\n  a\n\n', 'a\n\n'],
  ['v:\n- |1\n  a\n- >\n- b', [' a\n', '', 'b']],
  ['v: >\n  a\n  b\n\n  c\n   d\n  e\n', 'a b\nc\n d\ne\n'],
  ['v: |\r\n  a\r\n  b\r\n', 'a\nb\n'],
];

/** Texts that kubectl refuses too, with what we say and where. */
export const refusals: [string, string][] = [
  ['v:\n\ta: 1', '2:1: broken YAML: a tab is used to indent'],
  ['v: a: b', '1:5: broken YAML: a map cannot start on the line of another key'],
  ['v: a\n  b: c', '2:4: broken YAML: this key continues the value on the line above'],
  ['v:\n    a: 1\n  b: 2', '3:3: broken YAML: this line does not line up'],
  ['v: 1\nw:2\nx: 3', "2:1: broken YAML: expected a key and ': '"],
  ['v: 1\n- a', '2:1: broken YAML: a list item stands among the keys'],
  ['v: - a', "1:4: broken YAML: a value cannot start with '-'"],
  ['v: @a', "1:4: broken YAML: a value cannot start with '@'"],
  ['v: "a" b', '1:8: broken YAML: unexpected text after a value'],
  ['v: "a\nw: 1', '1:4: broken YAML: this quote is never closed'],
  ['v: "a\nw: "b"', '1:4: broken YAML: this quote is never closed'],
  ['v: "a\\d"', '1:6: broken YAML: unknown escape'],
  ['v: "\\U00110000"', '1:5: broken YAML: unknown escape'],
  ['v: [a, b', '1:4: broken YAML: this bracket is never closed'],
  ['v: {a\n b: 1}', '2:3: broken YAML: this key starts on an earlier line'],
  ['v: ["a"\nw: 1', "2:1: broken YAML: expected ',' or ']'. Check the bracket at line 1, column 4."],
  ['v: [a,,b]', '1:7: broken YAML: nothing comes before this comma'],
  ['v: | a', '1:4: broken YAML: unexpected text after | or >'],
  ['v: a\x01', '1:5: broken YAML: a control character'],
  ['v: *.txt', "1:4: broken YAML: '*' needs a name"],
  ['v: *a', '1:4: this alias has no anchor before it'],
  ['v: &a [*a]', '1:8: this alias is inside its own anchor'],
  [
    'v: {{a}}',
    '1:5: a key must be text, a number or a boolean. Put quotes around a value that starts with {{.',
  ],
  ['v: {<<: 1}', '1:5: << needs a map'],
  ['v: .inf', '1:4: JSON cannot hold .inf'],
  ['v: !!int a', '1:10: this value is not a !!int'],
];

const piecesOf = (pieces: string[], maxLength: number) =>
  fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength, size: 'max' }).map((all) => all.join(''));
const breaks = ['\n', '\n', '\n ', '\n  ', '\n  ', '\n   ', '\n    '];
const words = ['a', 'b', 'y', '1', ' ', ' ', '\t', '#', ':', '-', ...breaks];
const marks = [
  '- ',
  '- ',
  'a: ',
  'b: ',
  'c:',
  '? ',
  ': ',
  '&x ',
  '*x',
  '<<: ',
  '!!str ',
  ' #',
  '|',
  '>',
  '""',
  "'",
];

/** Near misses of every part of the grammar, of which many are valid. */
export const texts = fc.oneof(
  piecesOf('0 0 1 7 9 _ . - + e x o F'.split(' '), 5).map((text) => `v: ${text}`),
  piecesOf([...words, ...marks, ...breaks], 8).map((text) => `w: &x {k: 1}\nv:\n ${text}`),
  piecesOf(['- ', 'a: ', 'b: ', 'c', '[d]', '&x ', '*x', ...breaks], 10).map((text) => `v:\n${text}`),
  piecesOf([...words, ', ', ',', ': ', '? ', '[a]', '{a: b}', '"a"', '&x ', '*x'], 7).chain((text) =>
    fc.constantFrom(`v: [${text}]`, `v:\n  w: {${text}}`),
  ),
  piecesOf([...words, '\\', '\\\\', '\\n', "''", '\r\n'], 8).chain((text) =>
    fc.constantFrom(`v: "${text}"`, `v:\n- '${text}'`),
  ),
  fc
    .tuple(
      fc.constantFrom('', '\n- ', '\n  w: '),
      piecesOf(['|', '>'], 1),
      piecesOf(['', '', '+', '-', '1', '2'], 2),
      piecesOf(words, 12),
    )
    .map(([lead, style, flags, text]) => `v: ${lead}${style}${flags}\n   ${text}`),
);
