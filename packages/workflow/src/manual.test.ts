import { readFileSync } from 'node:fs';
import { byCodePoint } from '@belay/core';
import { expect, test } from 'vitest';
import * as z from 'zod/mini';
import { cronSchema } from './cron/spec.ts';
import { spec, workflowSchema } from './spec/schema.ts';
import { unsupportedFields } from './spec/unsupported-fields.ts';
import { read, yaml } from './workflow.fixture.ts';

const page = (name: string) => readFileSync(new URL(`../../../docs/${name}`, import.meta.url), 'utf8');

test("the manual's example is valid", async () => {
  expect((await read(yaml(page('workflows.md').split(/```(?:yaml)?/)[1] ?? ''))).problems).toEqual([]);
});

/** The fields of each object in a schema, under the first path that leads to an object with just those. */
function objectsIn(schema: unknown, path: string, found = new Map<string, string[]>()) {
  const { type, shape, innerType, element, valueType, out } = Object(Object(schema).def);
  const inner = innerType ?? element ?? valueType ?? (type === 'pipe' ? out : undefined);
  if (inner) return objectsIn(inner, path, found);
  const fields = Object.keys(shape ?? {}).toSorted(byCodePoint);
  if (fields.length === 0) return found;
  const isKnown = [...found.values()].some((known) => known.join() === fields.join());
  // An output's source has the fields of an input's, but others of them are refused.
  if (!isKnown || path === 'template.outputs.parameters.valueFrom') found.set(path, fields);
  for (const field of Object.keys(shape))
    objectsIn(shape[field], `${path}.${field}`.replace(/^spec\.templates\b/, 'template'), found);
  return found;
}

test('the page of fields has each field of the schema once, and refuses just those that Belay does', () => {
  const rows = [...page('fields.md').matchAll(/^\| `([\w.]+)` \|(.*)\|(.*)\|(.*)\|$/gm)].map(
    ([, path, ...cells]) => ({
      path,
      cells: cells.map((cell) => [...cell.matchAll(/`(\w+)`/g)].map(([, field]) => field)),
    }),
  );
  const objects = objectsIn(cronSchema, 'CronWorkflow.spec', objectsIn(spec, 'spec'));
  expect(
    Object.fromEntries(rows.map(({ path, cells }) => [path, cells.flat().toSorted(byCodePoint)])),
  ).toEqual(Object.fromEntries(objects));
  const refused = new Set(rows.map(({ cells }) => cells[2]?.toSorted(byCodePoint).join()).filter(Boolean));
  expect(refused).toEqual(
    new Set(Object.values(unsupportedFields).map((fields) => fields.toSorted(byCodePoint).join())),
  );
});

test('the published JSON Schema is that of the code', async () => {
  const kinds = z.enum(['Workflow', 'WorkflowTemplate', 'ClusterWorkflowTemplate']);
  const cron = z.extend(workflowSchema, {
    kind: z.literal('CronWorkflow'),
    spec: z.extend(cronSchema, { workflowSpec: spec }),
  });
  const document = z.union([z.extend(workflowSchema, { kind: kinds }), cron]);
  const schema = z.toJSONSchema(document, {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    reused: 'ref',
  });
  await expect(
    `${JSON.stringify({ title: 'Workflows, as Belay reads them', ...schema }, null, 1)}\n`,
  ).toMatchFileSnapshot('../../../docs/schemas/workflow.json');
});
