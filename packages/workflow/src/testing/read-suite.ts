import {
  checkShape,
  errorAt,
  parseDuration,
  problemsOf,
  type FieldPath,
  type Json,
  type Problem,
} from '@belay/core';
import {
  outcomeFields,
  suiteSchema,
  type Outcome,
  type Selector,
  type Stub,
  type Test,
  type TestSuite,
} from './schema.ts';
import { parsePath } from './step-path.ts';

export interface ReadSuite {
  /** Undefined when there is any problem. */
  readonly suite: TestSuite | undefined;
  readonly problems: readonly Problem[];
}

/** Checks all of a test file that can be checked without its workflows. */
export function readTestSuite(document: Json): ReadSuite {
  const { value: suite, problems: ofShape } = checkShape(suiteSchema, document);
  if (suite === undefined) return { suite, problems: ofShape };
  const firstOfName = new Map(suite.tests.toReversed().map((test) => [test.name, test]));
  const problems = [
    ...each(suite.stubs, ['stubs'], checkStub),
    ...each(suite.tests, ['tests'], (test, at) => [
      ...(firstOfName.get(test.name) === test
        ? []
        : [errorAt([...at, 'name'], 'another test has this name')]),
      ...checkTest(test, at),
    ]),
  ];
  return { suite: problems.length === 0 ? suite : undefined, problems };
}

/** Milliseconds. A bare number is seconds. */
export function durationOf(text: string | undefined): number {
  if (text === undefined) return 0;
  return text === 'forever' ? Infinity : parseDuration(text, { bareSeconds: true, days: true });
}

function each<T>(
  items: readonly T[] = [],
  at: FieldPath,
  check: (item: T, at: FieldPath) => Problem[],
): Problem[] {
  return items.flatMap((item, index) => check(item, [...at, index]));
}

function checkDuration(text: string | undefined, at: FieldPath): Problem[] {
  if (text === 'forever' && at.at(-1) !== 'takes') return [errorAt(at, "only takes can be 'forever'")];
  return text === undefined ? [] : problemsOf(at, () => durationOf(text));
}

function checkPath(text: string, at: FieldPath): Problem[] {
  return problemsOf(at, () => parsePath(text));
}

function checkTest(test: Test, at: FieldPath): Problem[] {
  const { startTime, expect = {} } = test;
  const isTime =
    startTime === undefined ||
    (/^\d{4}-.*T.*(Z|[-+]\d\d:\d\d)$/.test(startTime) && Date.parse(startTime) >= 0);
  return [
    ...(isTime ? [] : [errorAt([...at, 'startTime'], 'must be a time such as 2026-01-31T09:00:00Z')]),
    ...checkDuration(test.stopAfter, [...at, 'stopAfter']),
    ...checkDuration(test.terminateAfter, [...at, 'terminateAfter']),
    ...each(test.stubs, [...at, 'stubs'], checkStub),
    ...checkDuration(expect.duration, [...at, 'expect', 'duration']),
    ...each(expect.ran, [...at, 'expect', 'ran'], checkPath),
    ...each(expect.notRan, [...at, 'expect', 'notRan'], checkPath),
    ...each(expect.steps, [...at, 'expect', 'steps'], (step, place) => [
      ...checkSelector(step, place),
      ...each(step.after, [...place, 'after'], checkPath),
    ]),
  ];
}

function checkSelector({ step, template }: Selector, at: FieldPath): Problem[] {
  if (step !== undefined) return checkPath(step, [...at, 'step']);
  return template === undefined ? [errorAt(at, 'needs a step or a template')] : [];
}

function checkStub(stub: Stub, at: FieldPath): Problem[] {
  const sequence = stub.attempts ? 'attempts' : stub.calls && 'calls';
  if (sequence === undefined) return [...checkSelector(stub, at), ...checkOutcome(stub, at)];
  return [
    ...checkSelector(stub, at),
    ...conflicts(stub, at, sequence, [...outcomeFields, 'calls']),
    ...each(stub[sequence], [...at, sequence], checkOutcome),
  ];
}

function checkOutcome(outcome: Outcome, at: FieldPath): Problem[] {
  const { states, response, phase, exitCode, takes } = outcome;
  const hasWrongCode =
    phase !== undefined &&
    phase !== 'Error' &&
    exitCode !== undefined &&
    (phase === 'Succeeded') !== (exitCode === 0);
  return [
    ...checkDuration(takes, [...at, 'takes']),
    ...(takes === 'forever' ? conflicts(outcome, at, 'takes', outcomeFields) : []),
    ...(hasWrongCode
      ? [errorAt([...at, 'exitCode'], `a step with this exit code cannot have ${phase}`)]
      : []),
    ...(states ? conflicts(outcome, at, 'states', outcomeFields) : []),
    ...(response && !states
      ? conflicts(
          outcome,
          at,
          'response',
          outcomeFields.filter((field) => field !== 'takes'),
        )
      : []),
    ...each(states, [...at, 'states'], ({ after, object, deleted = false }, place) => [
      ...checkDuration(after, [...place, 'after']),
      ...(deleted === (object === undefined)
        ? []
        : [errorAt(place, "needs either an object or 'deleted: true'")]),
    ]),
  ];
}

/** An error at each of `others` that is given beside `field`. */
function conflicts(given: object, at: FieldPath, field: string, others: readonly string[]): Problem[] {
  return Object.keys(given)
    .filter((other) => other !== field && others.includes(other))
    .map((other) =>
      errorAt(
        [...at, other],
        `cannot be given beside ${field === 'takes' ? "'takes: forever'" : field}, which decides how the step ends`,
      ),
    );
}
