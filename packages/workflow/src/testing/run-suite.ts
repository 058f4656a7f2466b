import { BelayError, stringifyJson, type FieldPath, type JsonObject, type Problem } from '@belay/core';
import type { StepValidators } from '../check/context.ts';
import { importLateTemplate } from '../read/late-template.ts';
import type { NodePhase, WorkflowStatus } from '../status/types.ts';
import type { Step, StepOf } from '../templates/kinds.ts';
import type { Coverage } from './coverage.ts';
import { stepsOf, unmetExpectations } from './expectations.ts';
import { TestAborted, type Failure } from './failure.ts';
import { unmetOrder, type Rerun } from './order.ts';
import { durationOf } from './read-suite.ts';
import type { Stub, Test, TestSuite } from './schema.ts';
import { StubTable, TrackedStub } from './stubs.ts';
import { startTimeOf, TestObjects } from './subject.ts';
import { VirtualRun, type VirtualRuntime } from './virtual-run.ts';

export interface TestOptions {
  /** With `validators` of `@belay/runner`, steps are checked before and after their tags are filled, as in a real run. */
  readonly validators?: StepValidators | undefined;
  readonly coverage?: Coverage | undefined;
  /** Chooses tests by name. */
  readonly filter?: ((name: string) => boolean) | undefined;
  /** Is given each test's result as soon as it is known, with the workflow's last status, which is not kept. */
  readonly onResult?: ((result: TestResult, status: WorkflowStatus | undefined) => void) | undefined;
}

export interface TestResult {
  readonly name: string;
  /** Where the test is in its file. */
  readonly path: FieldPath;
  /** Empty if the test has passed. */
  readonly failures: readonly Failure[];
  readonly steps: readonly {
    readonly step: string;
    readonly phase: NodePhase;
    readonly message?: string | undefined;
  }[];
}

export interface SuiteResult {
  /** Whether any test ran, and nothing failed. */
  readonly passed: boolean;
  readonly tests: readonly TestResult[];
  /** For the file's own stubs that none of its tests used. */
  readonly failures: readonly Failure[];
}

/** Runs a test file's tests against `documents`, which are the workflows, templates and ConfigMaps of its `files`. */
export async function runTestSuite(
  suite: TestSuite,
  documents: readonly JsonObject[],
  { validators = {}, coverage, filter = () => true, onResult }: TestOptions = {},
): Promise<SuiteResult> {
  const objects = new TestObjects(documents, validators);
  coverage?.include(objects.workflows);
  const shared = tracked(suite.stubs, []);
  const context = { objects, shared, validators, coverage, validate: validatorOf(validators) };
  const tests: TestResult[] = [];
  for (const [index, test] of suite.tests.entries()) {
    if (!filter(test.name)) continue;
    const { result, status } = await runTest(test, ['tests', index], context);
    tests.push(result);
    onResult?.(result, status);
  }
  const havePassed = tests.length > 0 && tests.every(({ failures }) => failures.length === 0);
  // A test that failed or was left out might have used them.
  const isWhole = havePassed && tests.length === suite.tests.length;
  const failures = isWhole ? shared.flatMap((stub) => stub.unused(() => [])) : [];
  return { passed: havePassed && failures.length === 0, tests, failures };
}

interface SuiteContext extends Pick<TestOptions, 'coverage'> {
  readonly objects: TestObjects;
  readonly shared: readonly TrackedStub[];
  readonly validators: StepValidators;
  readonly validate: (step: Step) => Promise<readonly Problem[]>;
}

async function runTest(
  test: Test,
  at: FieldPath,
  { objects, shared, validators, validate, coverage }: SuiteContext,
): Promise<{ result: TestResult; status: WorkflowStatus | undefined }> {
  const own = tracked(test.stubs, at);
  const subject = await objects.subjectOf(test, at).catch(failuresOf);
  if (!('workflow' in subject))
    return { result: { name: test.name, path: at, failures: subject, steps: [] }, status: undefined };
  const { workflow } = subject;
  const start = (stubs: readonly TrackedStub[], isSlow?: VirtualRuntime['isSlow']): VirtualRun => {
    const made = new VirtualRun(
      workflow,
      {
        at,
        validate,
        isSlow,
        stubs: new StubTable(stubs),
        configMaps: objects.configMaps,
        importTemplate: (templateRef) =>
          importLateTemplate(workflow, templateRef, { find: objects.find, validators }),
      },
      startTimeOf(test),
    );
    if (test.stopAfter) made.shutDown('Stop', durationOf(test.stopAfter));
    if (test.terminateAfter) made.shutDown('Terminate', durationOf(test.terminateAfter));
    return made;
  };
  const rerun: Rerun = async (isSlow) => {
    const again = start(
      [...own, ...shared].map((stub) => stub.untracked()),
      isSlow,
    );
    await again.finish().catch(failuresOf);
    return stepsOf(again.records.all);
  };
  const run = start([...own, ...shared]);
  const aborted = await run.finish().then(() => undefined, failuresOf);
  const {
    status,
    records: { all: records },
  } = run;
  const steps = stepsOf(records);
  coverage?.add(records, subject, objects);
  const failures = aborted ?? [
    ...unmetExpectations(test, { workflow, status, steps }, at),
    ...(await unmetOrder(test, steps, rerun, at)),
    ...own.flatMap((stub) => stub.unused(() => records)),
    ...run.shutdownsLeft.map((strategy) => ({
      path: [...at, strategy === 'Stop' ? 'stopAfter' : 'terminateAfter'],
      message: 'the workflow had ended by then',
    })),
  ];
  const shown = steps.map(({ name: step, node: { phase, message } }) => ({ step, phase, message }));
  return { result: { name: test.name, path: at, failures, steps: shown }, status };
}

function tracked(stubs: readonly Stub[] = [], at: FieldPath): TrackedStub[] {
  return stubs.map((stub, index) => new TrackedStub(stub, [...at, 'stubs', index]));
}

function failuresOf(thrown: unknown): readonly Failure[] {
  if (thrown instanceof TestAborted) return thrown.failures;
  throw BelayError.from(thrown);
}

/** Most steps are the same in many tests, and each is checked once. */
function validatorOf(validators: StepValidators): SuiteContext['validate'] {
  const known = new Map<string, Promise<readonly Problem[]>>();
  const none = Promise.resolve([]);
  return <Kind extends Step['kind']>(step: StepOf<Kind> & { readonly kind: Kind }) => {
    const validator: StepValidators[Kind] = validators[step.kind];
    // A manifest that is an artifact is not there to be read.
    if (validator === undefined || 'manifestFrom' in step) return none;
    const key = stringifyJson(step);
    const problems = known.get(key) ?? validator(step, () => false);
    known.set(key, problems);
    return problems;
  };
}
