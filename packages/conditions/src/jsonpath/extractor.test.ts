import type { JsonObject } from '@belay/core';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJsonPath } from '../index.ts';
import { errorOf, outcomeOf } from '../verdict.fixture.ts';
import { misfits, outputs, refusals, sample, templates } from './cases.fixture.ts';

test.each(outputs)('%s gives %j', async (template, output) => {
  expect(await parseJsonPath(template).extract(sample)).toBe(output);
});

test.each(misfits)('%s parses, and fails with %s', async (template, cause) => {
  const extractor = parseJsonPath(template);
  expect(await errorOf(() => extractor.extract(sample))).toMatchObject({
    code: 'EvaluationFailed',
    reason: expect.stringContaining(cause),
  });
});

test.each([...refusals, ['{range @}'.repeat(33), '32 levels'], ['x'.repeat(16_385), '16384 characters']])(
  'template %# is refused',
  async (template, message) => {
    expect(await errorOf(() => parseJsonPath(template))).toMatchObject({
      code: 'InvalidExpression',
      reason: expect.stringContaining(message),
    });
  },
);

test('the values of a map come in the order of their keys', async () => {
  expect(await parseJsonPath('{.*}').extract({ b: 2, a: 1, 10: 0, 9: 9 })).toBe('0 9 1 2');
});

test.each([
  ['unions', `{${"['a','a']".repeat(40)}}`],
  ['ranges', "{range ['a','a']}".repeat(30)],
  ['descents', `{${'..a'.repeat(20)}}`],
  ['output', '{..text}'.repeat(100)],
])('a template that multiplies %s is stopped', async (_name, template) => {
  let object: JsonObject = { text: 'x'.repeat(100_000) };
  for (let depth = 0; depth < 60; depth++) object = { a: object };
  expect(await errorOf(() => parseJsonPath(template).extract(object))).toMatchObject({
    code: 'EvaluationFailed',
    reason: expect.stringContaining('the limit of'),
  });
});

test('any template gives text or one of our errors', async () => {
  const token = fc.constantFrom(
    ...`{ } . .. .list .k [ ] [?( )] * , : - 1 @ == < " ' \\ range end`.split(' '),
    ' ',
  );
  const noise = fc.string({ unit: token, maxLength: 10 }).map((text) => `{${text}}`);
  await fc.assert(
    fc.asyncProperty(fc.oneof(noise, templates), async (template) => {
      const outcome = await outcomeOf(() => parseJsonPath(template).extract(sample));
      expect(['ok', 'InvalidExpression', 'EvaluationFailed']).toContain(outcome);
    }),
    { seed: 4, numRuns: 5000 },
  );
});
