import { expect, test } from 'vitest';
import { parseCondition } from '../index.ts';
import { errorOf, holds, verdictOf } from '../verdict.fixture.ts';

const object = {
  spec: { replicas: 3, ratio: 0.5, id: 9007199254740993n, constructor: 'x', none: null },
  status: { ready: 1, phase: 'Running', conditions: [{ type: 'Ready', status: 'False' }] },
  labels: { 'a.b/c': 'Web' },
};

test.each([
  'self.status.ready + 2 == self.spec.replicas',
  'self.spec.replicas / 2 == 1 && self.spec.replicas > 2.5 && self.spec.ratio * 2.0 == 1.0',
  'self.spec.id - 1 == 9007199254740992',
  'type(self.spec.replicas) == int && string(self.spec.replicas) + "x" == "3x"',
  'self.spec.constructor == "x"',
  'self.labels["a.b/c"].lowerAscii().split("e").join("-") == "w-b"',
  'strings.quote("%d".format([1])) == \'"1"\'',
  'self.status.phase.matches("(?i)^run")',
  'self.status.conditions.map(c, c.type) + ["x"] == ["Ready", "x"]',
  'self.lost == 1 || !has(self.status.end)',
  'timestamp("2020-01-01T00:00:00Z") + duration("1h") > timestamp("2020-01-01T00:30:00Z")',
  '[1].all(self, self == 1) // a comment',
])('%s holds', async (expression) => {
  expect(await holds(object, `cel: ${expression}`)).toBe(true);
});

test('the operands of && are the clauses', async () => {
  const success = `cel: self.status.ready == self.spec.replicas && (self.labels['a.b/c'] != '' &&
    self.status.conditions.exists(c, c.status == 'True'))`;
  expect((await verdictOf(object, { success })).success).toEqual([
    {
      text: 'self.status.ready == self.spec.replicas',
      holds: false,
      seen: 'self.status.ready = 1, self.spec.replicas = 3',
    },
    { text: 'self.labels["a.b/c"] != ""', holds: true, seen: '"Web"' },
    { text: 'self.status.conditions.exists(c, c.status == "True")', holds: false, seen: '[Ready=False]' },
  ]);
});

test.each([
  ['self.status.end.time > 0', 'missing'],
  ['self.status.conditions[1].type == "x"', 'missing'],
  ['self.status.conditions.all(c, c.reason == "x")', '[Ready=False]; field not found: reason'],
  ['self.spec.none.exists(c, true)', 'null; type mismatch'],
  ['size(self.spec.none) > 0', 'null; '],
])('%s is not met, since something is missing', async (expression, seen) => {
  const text = `cel: ${expression}`;
  expect(await verdictOf(object, { success: text, failure: text })).toMatchObject({
    state: 'pending',
    reason: expect.stringContaining(`${expression} (saw ${seen}`),
  });
});

test.each([
  ['self.status.phase', 'of type string, not a boolean'],
  ['true && self.spec.replicas', 'of type int, not a boolean'],
  ['self.status.phase > 1', 'no matching overload'],
  ['self.spec.replicas / 0 == 1', 'by zero'],
  ['self.status.phase.substring(99) == ""', 'out of bounds'],
  ['self.status.phase.indexOf("n", 99) == 1', 'out of bounds'],
])('%s has no answer', async (expression, cause) => {
  expect(await errorOf(() => holds(object, `cel: ${expression}`))).toMatchObject({
    code: 'EvaluationFailed',
    reason: expect.stringContaining(cause),
  });
});

test('an error does not count behind a false operand, or when the failure condition holds', async () => {
  expect(await holds(object, 'cel: self.status.ready > 1 && self.status.phase > 1')).toBe(false);
  expect((await verdictOf(object, { success: 'cel: 1', failure: 'status' })).state).toBe('failed');
});

test.each([
  ['', 'Write an expression'],
  ['self.a = 1', "column 13: the expression cannot be read from here on. Compare with '=='"],
  ['self.a == ', 'missing operand'],
  ['self.?a', 'no optional fields'],
  ['true && status.phase == 1', "column 14: unknown variable 'status'. The object is 'self'"],
  ['slef.a', "Did you mean 'self'?"],
  ['self.a == True', "Did you mean 'true'"],
  ['self.l.all(x, true) && x', "unknown variable 'x'"],
  ['false && self.a.startswith("x")', "unknown function 'startswith'. Did you mean 'startsWith'"],
  ['self.a.contains()', 'Write it as string.contains(string)'],
  ['has(self)', 'Write it as has(self.status.phase)'],
  ['ready()', "without 'cel:'"],
  ['Pod{a: 1} == 1', "unknown type 'Pod'"],
])('cel: %s is refused', async (expression, message) => {
  expect(await errorOf(() => parseCondition(`cel: ${expression}`, 'success'))).toMatchObject({
    code: 'InvalidCondition',
    reason: expect.stringContaining(message),
  });
});

test('a regular expression does not backtrack', async () => {
  expect(await holds({ a: `${'a'.repeat(5000)}b` }, 'cel: self.a.matches("^(a+)+$")')).toBe(false);
});

test.each(['"x"', 'b"x"', '[1]'])('doubling %s again and again is stopped', async (seed) => {
  const { reason } = await errorOf(() =>
    holds({}, `cel: size([${seed}]${'.map(x, x + x)'.repeat(40)}[0]) > 0`),
  );
  expect(reason).toContain('builds more than the limit');
});
