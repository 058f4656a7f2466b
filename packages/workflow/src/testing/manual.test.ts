import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as z from 'zod/mini';
import { suiteSchema } from './schema.ts';

const schema = z.toJSONSchema(suiteSchema, {
  target: 'draft-7',
  io: 'input',
  unrepresentable: 'any',
  reused: 'ref',
});

test('the published JSON Schema is that of the code', async () => {
  await expect(
    `${JSON.stringify({ title: 'Tests of workflows', ...schema }, null, 1)}\n`,
  ).toMatchFileSnapshot('../../../../docs/schemas/workflow-test.json');
});

test('the reference page has every field', () => {
  const page = readFileSync(new URL('../../../../docs/testing.md', import.meta.url), 'utf8');
  const fields = new Set<string>();
  JSON.stringify(schema, (key, value) => {
    if (key === 'properties') for (const field of Object.keys(value)) fields.add(field);
    return value;
  });
  expect(fields).toContain('withInputs');
  expect([...fields].filter((field) => !new RegExp(`\`${field}[\`:]`).test(page))).toEqual([]);
});
