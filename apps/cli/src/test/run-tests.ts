import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { BelayError, errorAt, messageOf, type JsonObject } from '@belay/core';
import { podValidators } from '@belay/runner';
import { Coverage, runTestSuite, type Failure } from '@belay/workflow/testing';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';
import { InvalidFiles, showDiagnostics, type Diagnostic } from '../workflows/diagnostic.ts';
import { filesIn, readManifests, type Manifest } from '../workflows/files.ts';
import { junitOf } from './junit.ts';
import { showReport, type Finding, type TestReport } from './report.ts';
import { isTestManifest, readIfTests, SuiteLoader, type LoadedSuite } from './test-files.ts';

export interface TestOptions extends CommonOptions {
  readonly run?: string | undefined;
  readonly junit?: string | undefined;
  readonly requireCoverage?: boolean | undefined;
}

export async function runTests(
  given: string[],
  options: TestOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const paths = given.length > 0 ? given : ['.'];
  const suites = await loadSuites(paths, terminal);
  const manifests = new Map(suites.flatMap(({ objects }) => objects.map((object) => [object.value, object])));
  const collected = new Coverage();
  let tests: TestReport[] = [];
  for (const suite of suites) tests = tests.concat(await runSuite(suite, options, { collected, manifests }));
  if (tests.length === 0)
    throw new BelayError(
      'Usage',
      suites.length > 0 ? `no test's name holds '${options.run}'` : 'there is no test there',
      {
        object: paths.join(', '),
        remedy: suites.length > 0 ? 'Check --run.' : "Check the path. A test file has 'kind: WorkflowTest'.",
      },
    );

  const { unreached, ...counts } = collected.report();
  const coverage = {
    ...counts,
    unreached: unreached.map((part) => findingAt(manifests.get(part.document), part)),
  };
  if (options.requireCoverage)
    tests = tests.concat(failedCheck('every template and branch is reached', coverage.unreached));
  const report = { passed: tests.every(({ passed }) => passed), tests, coverage };
  if (options.junit !== undefined) await writeJunit(options.junit, tests);
  if (options.output === 'json') terminal.json(report);
  else
    showReport(
      options.requireCoverage || options.run !== undefined
        ? { ...report, coverage: { ...counts, unreached: [] } }
        : report,
      terminal,
    );
  return report.passed ? exitStatus.done : exitStatus.failed;
}

/** Shows every problem in the files, and rejects if there is one. */
async function loadSuites(paths: readonly string[], terminal: Terminal): Promise<LoadedSuite[]> {
  const loader = new SuiteLoader();
  const suites: LoadedSuite[] = [];
  const found: (readonly Diagnostic[])[] = [];
  for (const { path, isNamed } of await filesIn(paths)) {
    const file = await (isNamed ? readManifests(path) : readIfTests(path));
    if (file === undefined) continue;
    const tests = file.manifests.filter(isTestManifest);
    const message =
      "this is not a test file. One has 'kind: WorkflowTest', and names its workflows under 'files'.";
    found.push(file.diagnostics);
    if (tests.length === 0 && isNamed)
      found.push(file.manifests.slice(0, 1).map(({ locate }) => locate(errorAt(['kind'], message))));
    for (const manifest of tests) {
      const { loaded, diagnostics } = await loader.load(manifest, file);
      if (loaded) suites.push(loaded);
      found.push(diagnostics);
    }
  }
  // Several test files may name one broken file.
  const diagnostics = [...new Set(found.flat())];
  showDiagnostics(diagnostics, terminal);
  if (diagnostics.length > 0) throw new InvalidFiles(diagnostics, 'InvalidWorkflow', 'no test was run');
  return suites;
}

async function runSuite(
  { file, manifest, suite, objects }: LoadedSuite,
  { run = '', namespace }: TestOptions,
  { collected, manifests }: { collected: Coverage; manifests: ReadonlyMap<JsonObject, Manifest> },
): Promise<TestReport[]> {
  const located = (failures: readonly Failure[]): Finding[] =>
    failures.map((failure) =>
      findingAt(failure.document ? manifests.get(failure.document) : manifest, failure),
    );
  const reports: TestReport[] = [];
  let since = performance.now();
  const { failures: unused } = await runTestSuite(
    namespace ? { ...suite, tests: suite.tests.map((test) => ({ namespace, ...test })) } : suite,
    objects.map(({ value }) => value),
    {
      validators: podValidators,
      coverage: collected,
      filter: (name) => name.includes(run),
      onResult({ name, path, failures, steps }) {
        const { line } = manifest.locate(errorAt(path, ''));
        const seconds = Math.round(performance.now() - since) / 1000;
        reports.push({
          file,
          line,
          name,
          passed: failures.length === 0,
          seconds,
          failures: located(failures),
          steps,
        });
        since = performance.now();
      },
    },
  );
  return [...reports, ...failedCheck("the file's stubs are all used", located(unused))];
}

function findingAt(manifest: Manifest | undefined, { path, message }: Failure): Finding {
  if (manifest === undefined) throw new Error('a failure is in a document of no file');
  const { severity: _severity, ...finding } = manifest.locate(errorAt(path, message));
  return finding;
}

/** What belongs to no one test is reported as a test of its own, so that every format shows it. */
function failedCheck(name: string, failures: readonly Finding[]): TestReport[] {
  return failures
    .slice(0, 1)
    .map(({ file, line }) => ({ file, line, name, passed: false, seconds: 0, failures, steps: [] }));
}

async function writeJunit(path: string, tests: readonly TestReport[]): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, junitOf(tests));
  } catch (cause) {
    throw new BelayError('Usage', messageOf(cause), {
      object: '--junit',
      remedy: 'Name a file that can be written.',
      cause,
    });
  }
}
