import fc from 'fast-check';

/** Maps under `one` and `deep` have a single key, because kubectl visits keys in no fixed order. */
export const sample = {
  apiVersion: 'example.com/v1',
  kind: 'Thing',
  metadata: { name: 'a', labels: { 'a.b/c': 'dotted', 'x-y': '<&>' } },
  list: [
    { k: 'a', n: 1, f: 1.5, on: true, ports: [80, 443] },
    { k: 'b', n: 2, on: false, ports: [] },
    { k: 'c)', n: 3, f: 2.5, ports: [8080] },
  ],
  mixed: [1, 'two', null, { k: 'é' }],
  empty: [],
  nothing: null,
  numbers: [9007199254740993n, 1000000.5, 999999.5, 0.00001, 1e21, -3],
  one: { k: 'v' },
  deep: { k: [{ k: 'x' }, { k: [1] }] },
};

export const outputs: [template: string, output: string][] = [
  ['x-{.kind}} {$.kind}{ @.kind }.kind', 'x-Thing} ThingThing.kind'],
  [
    '{.list[*].k}|{.list[0:2].k}|{.list[2,0].k}|{.list[-1].k}|{.list[::2].k}|{.list[-2:].k}',
    'a b c)|a b|c) a|c)|a c)|b c)',
  ],
  [
    '{.metadata.labels}{.mixed}{.nothing}',
    String.raw`{"a.b/c":"dotted","x-y":"\u003c\u0026\u003e"}[1,"two",null,{"k":"é"}]null`,
  ],
  ['{.no.such}{.no[0]}{.list.0}{.list.length}{.nothing[0]}{.empty[*]}{.list[9:9]}{.constructor}{.}', ''],
  [
    String.raw`{.metadata.labels.a\.b/c} {.metadata.labels['a\.b/c']} {.metadata.labels['a.b/c']}{.metadata.labels.x-y}`,
    'dotted dotted <&>',
  ],
  ["{.list[0]['k', 'n']} {['metadata.name']} {.list[].k}", 'a 1 a a'],
  [`{.list[?(@.k=="b")].n} {.list[?(@.k == 'c)')].n} {.list[?(@.k>"a")].n}`, '2 3 2 3'],
  [
    '{.list[?(@.n>=2)].k}|{.list[?(@.f<2.0)].k}|{.list[?(@.on!=true)].k}|{.list[?(@.n==@.n)].n}',
    'b c)|a|b|1 2 3',
  ],
  ['{.list[?(@.on)].k}|{.list[?(@.ports[1])].k}', 'a b|a b c)'],
  ['{.list[*].ports[*]}', '80 443'],
  ['{.one.*} {.one.k.*} {.deep..k}', 'v 118 [{"k":"x"},{"k":[1]}] x [1]'],
  ['{.one..}', '{"k":"v"} v'],
  ['{.numbers[*]}', '9007199254740993 1.0000005e+06 999999.5 1e-05 1e+21 -3'],
  ['{.numbers}', '[9007199254740993,1000000.5,999999.5,0.00001,1e+21,-3]'],
  [String.raw`{range .list[*]}{.k}:{range .ports[*]}{@},{end}{"\n"}{end}.`, 'a:80,443,\nb:\nc):8080,\n.'],
  ['{range .mixed[*]}{};{end}{range .empty[*]}x{end}', '1;two;<no value>;{"k":"é"};'],
  ['{range .list[*]}{$.k};', 'a;b;c);;'],
  ['{range .list[0:2]}{range .ports[*]}{@}{end};', '80443;;;'],
  [String.raw`{"a\tb\"}"}{'\''}{"\u00e9\xc3\xa9\101"}{1}{1000000.0}{true}`, `a\tb"}'ééA11e+06true`],
];

/** These fit some objects, but not the sample. */
export const misfits: [template: string, cause: string][] = [
  ['{.list[9]}', 'array index out of bounds: index 9, length 3'],
  ['{.list[0:9]}', 'array index out of bounds: index 8, length 3'],
  ['{.empty[0]}', 'array index out of bounds'],
  ['{.empty[-1]}', 'array index out of bounds'],
  ['{.list[2:1]}', 'after its end'],
  ['{.list[::0]}', 'above 0'],
  ['{.one[*]}', 'a map is not a list'],
  ['{.nothing[?(@.k)]}', 'cannot be filtered'],
  ['{.list[?(@.n=="1")]}', 'an integer == a string'],
  ['{.list[?(@.n==1.0)]}', 'an integer == a float'],
  ['{.list[?(@.on<true)]}', 'a boolean < a boolean'],
  ['{.list[?(@.ports[*]==80)]}', 'one value at a time'],
];

export const refusals: [template: string, message: string][] = [
  ['', 'empty'],
  ['{kind}', "column 2: unknown word 'kind'. Write a field as '.kind'"],
  ['a{.kind', "column 2: this '{' is never closed"],
  ['{.kind\n}', 'on its own line'],
  ['{end}', 'has no {range}'],
  ['{.list[0}', "'[' is never closed"],
  ['{.one["k"]}', 'not an index'],
  ['{.list[?(@.n=1)]}', "column 13: '=' is not a comparison"],
  ['{.list[?(@.k==b)]}', "column 15: unknown word 'b'"],
  ['{.list[?(@.n>1 && @.n<3)]}', 'one comparison'],
  ['{.list[?(@.k=="a"]}', "does not end in ')]'"],
  ['{.kind,.kind}', 'its own braces'],
  ['{..*}', 'wildcard'],
  ['{....k}', 'twice'],
  [String.raw`{"\q"}`, 'not an escape'],
  ['{"a}', 'never closed'],
  ['{1.2.3}', 'not a number'],
];

const start = fc.constantFrom(
  '.list',
  '.list',
  '.list[*]',
  '.mixed',
  '.numbers',
  '.empty',
  '.nothing',
  '.deep..k',
  '.one.*',
  '.no',
);
const subscript = fc.oneof(
  fc.constantFrom('[*]', "['k','n']", '[0,-1]'),
  fc
    .array(fc.constantFrom('', '0', '1', '2', '-1', '-2', '3'), { minLength: 1, maxLength: 3 })
    .map((parts) => `[${parts.join(':')}]`),
  fc
    .tuple(
      fc.constantFrom('@.k', '@.n', '@.f', '@.on', '@'),
      fc.constantFrom('==', '!=', '<', '>='),
      fc.constantFrom('"b"', '2', '1.5', 'true', '@.n'),
    )
    .map((parts) => `[?(${parts.join('')})]`),
  fc.constantFrom('[?(@.f)]', '[?(@.ports[0])]'),
);
const tail = fc.constantFrom('', '', '.k', '.n', '.ports', '.ports[*]', "['k']");
const path = fc.tuple(start, fc.option(subscript, { nil: '' }), tail).map((parts) => parts.join(''));

/** Templates that parse, and whose output does not depend on the order of a map. */
export const templates = fc.oneof(
  path.map((steps) => `{${steps}}`),
  fc
    .tuple(path, tail, fc.constantFrom('{end}', '{end}.'))
    .map(([steps, inner, end]) => `{range ${steps}}<{@${inner}}>${end}`),
);
