import { expect, test } from 'vitest';
import * as z from 'zod/mini';
import { checkShape, formatPath, nearestNames } from './index.ts';

const schema = z.strictObject({
  name: z.string(),
  steps: z.optional(z.array(z.strictObject({ action: z.enum(['get', 'apply']) }))),
});

test.each([
  [{ name: 'a' }, []],
  [{}, ['name is required']],
  [{ name: 9007199254740993n }, ['name must be text, not a number. Put it in quotes.']],
  [{ name: 'a', steps: [{ action: 'hunter2' }] }, ['steps[0].action must be one of: get, apply']],
  [{ name: 'a', Step: [] }, ["Step unknown field 'Step'. Did you mean 'steps'?"]],
])('problems, case %#', (data, expected) => {
  const { problems } = checkShape(schema, data);
  expect(problems.map(({ path, message }) => `${formatPath(path)} ${message}`)).toEqual(expected);
});

test.each([
  ['deploymnet', ['Deployment']],
  ['pods', ['Pod']],
  ['x', []],
  ['certificate', []],
])('the names near %s', (typed, names) => {
  expect(nearestNames(typed, ['Pod', 'Deployment', 'Job', 'no'])).toEqual(names);
});
