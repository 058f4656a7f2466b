// The format of a test file.
import { goJson, type Json } from '@belay/core';
import * as z from 'zod/mini';
import { count, flag, map, scalar, text } from '../spec/fields.ts';

export const testKind = 'WorkflowTest';

const name = z.string().check(z.minLength(1));
const names = z.optional(z.array(name));
const duration = z.optional(scalar);

/** A parameter's value. As in a file of parameters, one that is not text stands for its JSON. */
const value = z.pipe(
  z.custom<Json>((given) => given !== undefined, 'is required'),
  z.transform((given) => (typeof given === 'string' ? given : goJson(given))),
);
const values = z.optional(z.record(z.string(), value));

/** Null expects that there is no such parameter. */
const expectedValue = z.pipe(
  z.custom<Json>((given) => given !== undefined, 'is required'),
  z.transform((given) => (typeof given === 'string' || given === null ? given : goJson(given))),
);
const expectedValues = z.optional(z.record(z.string(), expectedValue));

const selectorFields = { step: z.optional(name), template: z.optional(name), withInputs: values };

const state = z.strictObject({ after: duration, object: z.optional(map), deleted: flag });

const response = z.strictObject({
  statusCode: z.optional(z.int().check(z.minimum(100), z.maximum(599))),
  headers: z.optional(z.record(z.string(), scalar)),
  body: z.optional(value),
});

const outcome = z.strictObject({
  phase: z.optional(z.enum(['Succeeded', 'Failed', 'Error'])),
  message: text,
  takes: duration,
  outputs: values,
  result: z.optional(value),
  exitCode: z.optional(z.int().check(z.minimum(0), z.maximum(255))),
  states: z.optional(z.array(state).check(z.minLength(1))),
  response: z.optional(response),
});
const sequence = z.optional(z.array(outcome).check(z.minLength(1)));

const stub = z.strictObject({ ...selectorFields, ...outcome.shape, attempts: sequence, calls: sequence });
const stubs = z.optional(z.array(stub));

/** What a step was asked to do, with its tags filled. */
const renderedFields = {
  cluster: z.optional(z.nullable(z.string())),
  action: text,
  manifest: z.optional(z.union([map, z.array(map)], 'must be a map, or a list of them')),
  flags: z.optional(z.array(scalar)),
  image: text,
  command: z.optional(z.array(scalar)),
  env: z.optional(z.record(z.string(), z.nullable(scalar))),
  source: text,
  containers: z.optional(map),
  helm: z.optional(map),
  http: z.optional(map),
};

const stepExpectation = z.strictObject({
  ...selectorFields,
  phase: z.optional(z.enum(['Succeeded', 'Failed', 'Error', 'Skipped', 'Omitted'])),
  message: z.optional(name),
  count,
  attempts: count,
  after: names,
  inputs: expectedValues,
  outputs: expectedValues,
  result: z.optional(value),
  ...renderedFields,
});

const expectation = z.strictObject({
  phase: z.optional(z.enum(['Succeeded', 'Failed', 'Error'])),
  message: z.optional(name),
  duration,
  outputs: expectedValues,
  ran: names,
  notRan: names,
  steps: z.optional(z.array(stepExpectation)),
});

const test = z.strictObject({
  name,
  workflow: z.optional(name),
  entrypoint: z.optional(name),
  namespace: z.optional(name),
  parameters: values,
  startTime: text,
  stopAfter: duration,
  terminateAfter: duration,
  stubs,
  expect: z.optional(expectation),
});

export const suiteSchema = z.strictObject({
  apiVersion: z.literal('belay/v1'),
  kind: z.literal(testKind),
  files: z.optional(z.array(name)),
  stubs,
  tests: z.array(test).check(z.minLength(1)),
});

export type TestSuite = z.infer<typeof suiteSchema>;
export type Test = z.infer<typeof test>;
export type Stub = z.infer<typeof stub>;
export type Outcome = z.infer<typeof outcome>;
export type ObjectState = z.infer<typeof state>;
export type HttpResponse = z.infer<typeof response>;
export type StepExpectation = z.infer<typeof stepExpectation>;
export type Selector = Pick<Stub, keyof typeof selectorFields>;

export const outcomeFields = Object.keys(outcome.shape);
export const renderedFieldNames = Object.keys(renderedFields);
