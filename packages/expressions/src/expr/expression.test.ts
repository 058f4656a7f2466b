import { BelayError } from '@belay/core';
import fc from 'fast-check';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { evaluateCondition, evaluateExpression, inspectExpression } from './expression.ts';
import { functions } from './library/functions.ts';
import { LazyMap } from './values.ts';

const staff = JSON.stringify({
  people: [{ name: 'a', age: 43, 'x-y': 1 }, { name: 'b', age: 42 }, { name: 'c' }],
  id: 7,
});
const variables = LazyMap.of([
  ['p', '3'],
  ['staff', staff],
  ['inputs', LazyMap.of([['parameters', LazyMap.of([['a-b', 'x']])]])],
  ['workflow', LazyMap.of([['labels', LazyMap.of([])]])],
  ['response', { statusCode: 200, headers: { Tag: ['one'] } }],
]);
const context = { variables, now: Date.parse('2024-03-09T14:05:06.250Z'), seed: 'seed' };
const run = (source) => evaluateExpression(source, context);

/** Each line is an expression, an arrow, and its result. */
const rows = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/ +→ ?/));

function errorOf(attempt) {
  try {
    attempt();
  } catch (error) {
    return error;
  }
  return undefined;
}

test.each(
  rows(String.raw`
    5 / 2 → 2.5
    4 / 2 → 2
    string(fromJSON("1234567")) → 1234567
    string([1e21, 0.00001]) → [1e+21 1e-05]
    1 + 2 * 3 - 4 % 3 → 6
    2 ** 3 ^ 2 → 512
    -2 ** 2 → -4
    9223372036854775807 + 1 → -9223372036854775808
    0x2A + 0o52 + 0b10 + 1_000 + .5 → 1086.5
    p + "1" → 31
    asInt(p) + 1 → 4
    asFloat("1.5") * 2 → 3
    1 == 1.0 && 1 != "1" && [1, {a: 2}] == [1, {a: 2.0}] → true
    1 < 2 < 3 → true
    3 > 2 > 2 → false
    not true or "a" < "b" and !false → true
    false && missing → false
    "b" in ["a", "b"] && "c" not in {a: 1} && 2 in 1..3 → true
    "abc" contains "b" && "abc" startsWith "a" && "abc" not endsWith "b" → true
    "v1.2" matches "^v\\d+\\.\\d+$" → true
    true ? false ? 1 : 2 : 3 → 2
    if 1 > 2 { "a" } else if true { "b" } else { "c" } → b
    let x = 2; let y = x + 1; x * y /* six */ // done → 6
    inputs.parameters["a-b"] → x
    inputs.parameters.none ?? inputs.parameters.other ?? "default" → default
    inputs.parameters.none == nil && nil == steps.a.outputs → true
    missing?.a.b ?? 1 → 1
    workflow.labels.team == "a" → false
    "p" in $env → true
    inputs → {"parameters":{"a-b":"x"}}
    response.statusCode % 100 == 0 && response.headers.Tag[0] == "one" → true
    {b: [1, nil], "a": {(1 + 1): "<"},} → {"a":{"2":"\u003c"},"b":[1,null]}
    [1, 2, 3, 4][1:-1] → [2,3]
    [1, 2, 3][-1] → 3
    "hello"[:2] + 'it\'s\u00e9\x41' → heit'séA
    " A,B " | trim() | lower() | split(",") → ["a","b"]
    [3, 1, 2] | filter(# > 1) | map(#index + #) | sum() → 6
    map([{n: 1}, {n: 2}], .n * 2) → [2,4]
    map([[1, 2]], { let pair = #; map(pair, # + len(pair)) }) → [[3,4]]
    [all([], false), any([1], # == 1), one([1, 1], # == 1), none([1], # == 2)] → [true,true,false,true]
    [find(1..4, # > 2), findLast(1..4, # > 2), findIndex(1..4, # > 2), findLastIndex(1..4, # > 9)] → [3,4,2,null]
    [count([true, false]), count(1..5, # % 2 == 1), reduce(1..4, #acc * #), reduce([], #acc, 7)] → [1,3,24,7]
    groupBy(1..4, # % 2) → {"0":[2,4],"1":[1,3]}
    [sort([2, 1.5, 3], "desc"), sortBy(["bb", "a"], len(#)), uniq([1, 1.0, "1"])] → [[3,2,1.5],["a","bb"],[1,"1"]]
    [flatten([1, [[2]]]), concat([1], [[2]]), take(1..3, 2), reverse(1..2)] → [[1,2],[1,[2]],[1,2],[2,1]]
    [first([]), last([1, 2]), get([1], 5), get({a: 1}, "a")] → [null,2,null,1]
    [keys({b: 1, a: 2}), values({b: 1, a: 2}), fromPairs(toPairs({a: 1}))] → [["a","b"],[2,1],{"a":1}]
    [max(1, [5.5, 2]), min(3, 2), mean(1..4), median([5, 1, 3]), median(1..4)] → [5.5,2,2.5,3,2.5]
    [abs(-2), ceil(1.2), floor(-1.2), round(-1.5), int(2.9), bitshl(1, 4), bitnand(7, 2)] → [2,2,-2,-2,2,16,5]
    [trim("_a_", "_"), trimPrefix("ab", "a"), trimSuffix("ab", "b"), repeat("a", 2)] → ["a","b","a","aa"]
    [split("a,b,c", ",", 2), splitAfter("a,b", ","), replace("aaa", "a", "$&", 2)] → [["a","b,c"],["a,","b"],"$\u0026$\u0026a"]
    [indexOf("abab", "b"), lastIndexOf("abab", "b"), len("é😀"), join(["a", "b"], "-")] → [1,3,2,"a-b"]
    string([1, 0.00001, nil, {a: "b"}]) → [1 1e-05 <nil> map[a:b]]
    map([1, 1.0, "", nil, [], {}, fromJSON("1")], type(#)) → ["int","float","string","nil","array","map","float"]
    toJSON({a: [1], b: []}) == "{\n  \"a\": [\n    1\n  ],\n  \"b\": []\n}" → true
    fromJSON("[9007199254740993]")[0] → 9007199254740993
    fromBase64(toBase64("é")) + toBase64("a") → éYQ==
    jsonpath(staff, "$.id") → 7
    jsonpath(staff, "$.people[0].x-y") + jsonpath(staff, "$['people'][0]['x-y']") → 2
    jsonpath(staff, "$.people[-1]") → {"name":"c"}
    jsonpath(staff, "$.people[*].age") → [43,42]
    jsonpath(staff, "$.people[1:].name") → ["b","c"]
    jsonpath(staff, "$.people[0,2].name") → ["a","c"]
    jsonpath(staff, "$..name") → ["a","b","c"]
    jsonpath(staff, "$.people.length") → 3
    jsonpath(staff, "$.people[?(@.age>42 && @.age<44)].name") → ["a"]
    jsonpath(staff, "$.people[?(@.name=='b' || @.name==']')].age") → [42]
    jsonpath(staff, "$.people[?(@.age)].name") → ["a","b"]
    now() → 2024-03-09T14:05:06.25Z
    now().Format("Mon Jan _2 03:04:05.000 PM MST 06, day 002") → Sat Mar  9 02:05:06.250 PM UTC 24, day 069
    (now() - date("2024-03-09")).Hours() > 14 && now() - duration("1h") < now() → true
    date("2024-07-01 12:00", "2006-01-02 15:04", "Europe/Zurich") → 2024-07-01T12:00:00+02:00
    date("2024-01-01T00:30:00.5+01:00").UTC().AddDate(0, 2, 0) → 2024-03-02T23:30:00.5Z
    now().In(timezone("Asia/Kolkata")).Hour() → 19
    map([duration("90m"), duration("-1.5s"), duration("2ms") * 2], string(#)) → ["1h30m0s","-1.5s","4ms"]
    [sprig.int("12"), sprig.int("x"), sprig.add("1", 2.9, 3), sprig.div(7, 2), sprig.max(1, "5")] → [12,0,6,3,5]
    [sprig.addf(0.1, 0.2), sprig.round(1.256, 2), sprig.until(2), sprig.seq(3, 1)] → [0.3,1.26,[0,1],"3 2 1"]
    [sprig.trunc(2, "abc"), sprig.trunc(-2, "abc"), sprig.substr(1, 2, "abc"), sprig.abbrev(4, "abcde")] → ["ab","bc","b","a..."]
    [sprig.replace(".", "-", "a.b"), sprig.trimAll("$", "$5"), sprig.title("a b"), sprig.quote(1, nil)] → ["a-b","5","A B","\"1\""]
    [sprig.snakecase("HTTPServerOne"), sprig.kebabcase("aB"), sprig.camelcase("a_bc")] → ["http_server_one","a-b","ABc"]
    [sprig.split("/", "a/b")._1, sprig.join("+", [1, "a"]), sprig.nindent(1, "a\nb")] → ["b","1+a","\n a\n b"]
    [sprig.base("a/b.c/"), sprig.dir("/a/b"), sprig.ext("a.b/c"), sprig.clean("/../a/./b/..")] → ["b.c","/a","","/a"]
    [sprig.regexFind("\\d+", "a12b3"), sprig.regexFindAll("\\d", "1a2", -1), sprig.regexSplit(",", ",a,b", -1)] → ["12",["1","2"],["","a","b"]]
    sprig.regexReplaceAll("(?P<n>a)(x*)b", "-ab-axb-", "$2$n$$$1y") → -a$-xa$-
    sprig.regexReplaceAllLiteral("a*", "baac", "$1") → $1b$1c$1
    [sprig.default("d", ""), sprig.coalesce(0, [], "a"), sprig.ternary(1, 2, false), sprig.empty({})] → ["d","a",2,true]
    [sprig.dig("a", "b", "none", {a: {b: 1}}), sprig.dig("a", "c", "none", {a: {b: 1}})] → [1,"none"]
    [sprig.merge({a: {x: 1}}, {a: {x: 2, y: 3}}), sprig.mergeOverwrite({a: 1}, {a: 2})] → [{"a":{"x":1,"y":3}},{"a":2}]
    [sprig.pick(sprig.dict("a", 1, "b", 2), "b"), sprig.without([1, 2], 1), sprig.chunk(2, 1..3)] → [{"b":2},[2],[[1,2],[3]]]
    sprig.toRawJson(["<", "\\u003c"]) → ["<","\\u003c"]
    sprig.sha256sum("abc")[:8] + sprig.sha1sum("abc")[:8] → ba7816bfa9993e36
    sprig.date("2006/01/02", sprig.dateModify("-24h", sprig.now())) + " " + sprig.unixEpoch(now()) → 2024/03/08 1709993106
    {}.constructor == nil && {"__proto__": 1}.__proto__ == 1 && fromJSON('{"__proto__":2}').__proto__ == 2 → true
  `),
)('%s is %s', (source, result) => {
  expect(run(source)).toBe(result);
});

test.each(
  rows(String.raw`
    p + 1 → EvaluationFailed → invalid operation: string + int. Parameters are strings
    asInt("1.5") → EvaluationFailed → cannot make an int of '1.5'
    p ? 1 : 2 → EvaluationFailed → is string, not true or false
    1 % 0 → EvaluationFailed → divide by zero
    1 / 0 → EvaluationFailed → +Inf cannot be written
    [1][1] → EvaluationFailed → out of range
    p.length → EvaluationFailed → cannot fetch 'length' from string
    [].constructor → EvaluationFailed → cannot fetch 'constructor' from array
    upper(1) → EvaluationFailed → upper() needs a string, not int
    jsonpath(staff, "$.none") → EvaluationFailed → has nothing at '.none'
    jsonpath(staff, "$.people[") → EvaluationFailed → cannot be read at '['
    jsonpath("{", "$") → EvaluationFailed → not JSON
    date("2023-02-29") → EvaluationFailed → is not a date
    "a" matches "(?=a)" → EvaluationFailed → not a regular expression
    sprig.b64dec("?") → EvaluationFailed → not base64
    sprig.semverCompare(">=1 <", "1") → EvaluationFailed → not a version constraint
    sprig.semver("1.2.3-01") → EvaluationFailed → not a semantic version
    sprig.urlParse("http://h:port") → EvaluationFailed → not a URL
    sprig.decryptAES("a", "YQ==") → EvaluationFailed → cannot decrypt
    sprig.buildCustomCert("YQ==", "YQ==") → EvaluationFailed → needs a certificate
    sprig.genCA("a", 1) → InvalidExpression → sprig.genCA() is not supported by Belay
    sprig.randBytes(1000000000) → LimitExceeded → steps
    map(1..3, sprig.bcrypt("a")) → LimitExceeded → steps
    let a = {}; sprig.set(a, "a", a) → LimitExceeded → nested
    jsonpath(staff, "$" + repeat("..*", 5000)) → LimitExceeded → JSONPath is longer
    inputs.parameters.a → UnresolvedTag → inputs.parameters.a has no value
    constructor → UnresolvedTag → constructor has no value
    sprig.uper(p) → InvalidExpression → sprig.upper
    sprig.env("HOME") → InvalidExpression → unknown function 'sprig.env'
    toString(1) → InvalidExpression → unknown function 'toString'
    p.toString() → InvalidExpression → unknown function '.toString'
    len(1, 2) → InvalidExpression → takes 1 argument, not 2
    p = 1 → InvalidExpression → Compare with '=='
    “a” → InvalidExpression → straight quotes
    "\d" → InvalidExpression → unknown escape
    # → InvalidExpression → unexpected '#'
    9223372036854775808 → InvalidExpression → 64 bits
    1..1000000000 → LimitExceeded → steps
    map(1..5000, map(1..5000, 1)) → LimitExceeded → steps
    repeat("a", 1000000000) → LimitExceeded → 8 MiB
    reduce(1..99, #acc + #acc, "a") → LimitExceeded → 8 MiB
    reduce(1..99, [#acc, #acc], []) → LimitExceeded → steps
    reduce(1..9999, [#acc], []) → LimitExceeded → nested
    replace(repeat("a", 100000), "a", repeat("b", 100000)) → LimitExceeded → 8 MiB
  `),
)('%s fails with %s', (source, code, message) => {
  expect(errorOf(() => run(source))).toMatchObject({ code, message: expect.stringContaining(message) });
});

test('nil is no text, and a condition is nothing but a boolean', () => {
  expect(run('{}.a')).toBeUndefined();
  expect(evaluateCondition('p == "3"', context)).toBe(true);
  expect(() => evaluateCondition('"true"', context)).toThrow('not true or false');
});

test('a mistake has its line and column', () => {
  expect(errorOf(() => inspectExpression('1 +\n  (2 3)')).position).toEqual({ line: 2, column: 6 });
});

test.each(['(', '[', '!', '-', '{a:', 'len(', '1+', 'a?b:', 'let a=1;', '2**', 'a??', 'a.', 'if a{1}else '])(
  'a long run of %s is refused',
  (part) => expect(() => run(`${part.repeat(20_000)}a`)).toThrow('nested more than 200 deep'),
);

test('a pattern that would backtrack for ever ends', () => {
  expect(run('(repeat("a", 5000) + "!") matches "^(a+)+$"')).toBe('false');
});

test('the seed decides random values', () => {
  const source = 'sprig.uuidv4() + sprig.randAlpha(8) + string(sprig.randInt(1, 10))';
  expect(run(source)).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f-]{16}[a-zA-Z]{8}[1-9]$/);
  expect(run(source)).toBe(run(source));
  expect(evaluateExpression(source, { ...context, seed: 'other' })).not.toBe(run(source));
});

test.for([
  ['sprig.randAscii(20)', /^[ -~]{20}$/],
  ['sprig.randBytes(4)', /^[\w+/]{6}==$/],
  ['sprig.shuffle("abcdefghij")', /^(?!.*(.).*\1)[a-j]{10}$/],
  ['sprig.encryptAES("a", "b")', /^[\w+/]{43}=$/],
  ['sprig.htpasswd("me", "a")', /^me:\$2a\$10\$[./\w]{53}$/],
])('the seed decides %s', ([source, form]) => {
  const result = run(source);
  expect(result).toMatch(form);
  expect(run(source)).toBe(result);
  expect(evaluateExpression(source, { ...context, seed: 'other' })).not.toBe(result);
});

test('a change to a map of variables lasts only for the expression', () => {
  expect(run('sprig.set(inputs.parameters, "c", 1)')).toBe('{"a-b":"x","c":1}');
  expect(run('inputs.parameters')).toBe('{"a-b":"x"}');
});

test('inspection finds the variables, and which of them may be missing', () => {
  expect(inspectExpression('let x = a.b["c-d"][i]; map(x, # + (e.f ?? g))')).toEqual([
    { path: ['a', 'b', 'c-d'], guarded: false },
    { path: ['i'], guarded: false },
    { path: ['e', 'f'], guarded: true },
    { path: ['g'], guarded: false },
  ]);
});

test('the manual lists every function, and no other', () => {
  const page = readFileSync(new URL('../../../../docs/expressions.md', import.meta.url), 'utf8');
  const listed = [...page.matchAll(/^\| (Built in|Argo's|Methods|Sprig)[^|]*\|(.*)\|$/gm)].flatMap(
    ([, kind, cell]) =>
      [...cell.matchAll(/`(\w+)`/g)].map(
        ([, name]) => ({ Methods: '.', Sprig: 'sprig.' }[kind] ?? '') + name,
      ),
  );
  expect(new Set(listed)).toEqual(new Set(functions.keys()));
});

const expectNoCrash = (source) => {
  const error = errorOf(() => run(source));
  expect(error === undefined || error instanceof BelayError, `${source}: ${String(error)}`).toBe(true);
};

test('any run of tokens gives a value or an error of ours', () => {
  const token = fc.constantFrom(
    ...String.raw`( ) [ ] { } , : ; ? ?. ?? . .. | # #acc @ + - * / % ** ! == < in not let if else = p nil 1 0x 1e999 'a' " \ /* map( sprig. len( true`.split(
      ' ',
    ),
  );
  const source = fc.oneof(
    fc.array(token, { maxLength: 12 }).map((tokens) => tokens.join(' ')),
    fc.string({ unit: 'binary' }),
  );
  fc.assert(fc.property(source, expectNoCrash), { seed: 1, numRuns: 10_000 });
});

test('any function, with any arguments, gives a value or an error of ours', () => {
  const value = fc.constantFrom(
    ...String.raw`nil true 0 -1 2 9223372036854775807 1.5 1e308 (0/0) (1/0) "" "a" "a,b" "(" "$..*" "$[?(@)]" "1" "2006" "[1]" staff [] [1,2] ["a"] [[1,2]] [nil] {} {a:{b:1}} inputs now() duration("1h") timezone("UTC") now().Month() sprig.semver("1.2")`.split(
      ' ',
    ),
  );
  const call = fc
    .tuple(
      fc.constantFrom(...[...functions].filter(([name]) => !/bcrypt|htpasswd/.test(name))),
      fc.array(value, { minLength: 4, maxLength: 4 }),
      fc.nat(2),
    )
    .map(([[name, { min, max }], values, more]) => {
      const given = values.slice(0, Math.min(min + more, max));
      return name.startsWith('.')
        ? `(${given[0]})${name}(${given.slice(1).join()})`
        : `${name}(${given.join()})`;
    });
  const operation = fc
    .tuple(value, fc.constantFrom(...'+ - * / % ** .. < == in matches'.split(' ')), value)
    .map((parts) => parts.join(' '));
  fc.assert(fc.property(fc.oneof({ arbitrary: call, weight: 9 }, operation), expectNoCrash), {
    seed: 2,
    numRuns: 20_000,
  });
});

test('any JSON comes through fromJSON and toJson unchanged', () => {
  const roundTrip = (json) => {
    const text = evaluateExpression('toJson(fromJSON(text))', {
      ...context,
      variables: LazyMap.of([['text', json]]),
    });
    expect(JSON.parse(text)).toEqual(JSON.parse(json));
  };
  fc.assert(fc.property(fc.json(), roundTrip), { seed: 3, numRuns: 500 });
});
